"""What learns and plans. It sees tensors, never an env."""
