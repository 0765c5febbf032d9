"""What a user hands us: code, objectives and data. It is found, digested and sent to workers."""
