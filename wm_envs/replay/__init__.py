"""Any Gymnasium env as a goal env with a nuisance. Its goals are made by replay from a seed."""
