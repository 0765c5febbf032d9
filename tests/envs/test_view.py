import pickle
import sys

import cv2
import gymnasium as gym
import numpy as np
import pygame
import pytest

from wm_bench.cli import main
from wm_envs.core import window

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]


@pytest.mark.parametrize("id", IDS)
def test_the_window_shows_each_step(id):
    shown, drawn = (gym.make(id, render_mode=mode) for mode in ("human", "rgb_array"))
    for env in (shown, drawn):
        env.reset(seed=0)
        env.step(np.ones(env.action_space.shape))
    screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    expected = cv2.resize(drawn.render(), screen.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT)
    assert (screen == expected).all(-1).mean() > 0.98
    assert shown.render() is None
    pickle.dumps(shown)
    shown.close()
    assert not pygame.display.get_init()


@pytest.mark.parametrize("id", IDS)
def test_record_video_writes_every_frame(id, tmp_path):
    env = gym.make(id, render_mode="rgb_array", max_episode_steps=5)
    with gym.wrappers.RecordVideo(env, tmp_path / "videos") as env:
        env.reset(seed=0)
        for _ in range(5):
            env.step(env.action_space.sample())
    (path,) = (tmp_path / "videos").glob("*.mp4")
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) == 6


def test_in_play_the_pusher_follows_the_mouse_until_r_and_escape(monkeypatch):
    events = {
        1: pygame.event.Event(pygame.MOUSEMOTION, pos=(70, 500)),
        12: pygame.event.Event(pygame.KEYDOWN, key=pygame.K_r),
        14: pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE),
    }
    under_mouse, show = [], window.show

    def watch(frame, fps):
        show(frame, 1000)
        under_mouse.append(pygame.display.get_surface().get_at((70, 500))[:3] == (78, 126, 255))
        if len(under_mouse) in events:
            pygame.event.post(events[len(under_mouse)])

    monkeypatch.setattr(window, "show", watch)
    main(["play", "--seed", "0"])
    assert [under_mouse[i] for i in (0, 11, 13)] == [False, True, False]


def test_without_pygame_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(ModuleNotFoundError, match=r"needs pygame.*\[view\]"):
        gym.make(IDS[0], render_mode="human").reset()


@pytest.mark.parametrize(
    ("driver", "cause"), [("offscreen", "needs a display"), ("none", "no window")]
)
def test_play_without_a_display_says_so(driver, cause, monkeypatch, capsys):
    pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    with pytest.raises(SystemExit):
        main(["play"])
    assert cause in capsys.readouterr().err
