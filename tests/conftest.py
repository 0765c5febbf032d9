import os

import torch

os.environ["SDL_VIDEODRIVER"] = os.environ["SDL_AUDIODRIVER"] = "dummy"
# The models are small, and threads that wait for a busy core make them many times slower.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
