"""What does a trained model's encoder look at?"""
