import math
import re
import socket

import mujoco
import numpy as np
import pytest
import viser._viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from humanoid_baselines.live import charts
from humanoid_baselines.live.meshes import geom_mesh
from humanoid_baselines.live.saves import Saves
from humanoid_baselines.live.server import serving
from humanoid_envs import load_weights
from humanoid_envs.scoring.lifetime import Lifetime


@pytest.mark.parametrize(
    ("kind", "size", "volume"),
    [
        ("box", "1 2 3", 48),
        ("sphere", "1", 4 / 3 * math.pi),
        ("ellipsoid", "1 2 3", 8 * math.pi),
        ("cylinder", "1 2", 4 * math.pi),
        ("capsule", "1 2", 16 / 3 * math.pi),
    ],
)
def test_meshes_face_outwards_and_fill_their_shapes(kind, size, volume):
    geom = f'<geom type="{kind}" size="{size}" pos="5 0 0" euler="90 0 0"/>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{geom}</worldbody></mujoco>")
    vertices, faces = geom_mesh(model, 0)
    assert np.linalg.det(vertices[faces]).sum() / 6 == pytest.approx(volume, rel=0.08)
    assert vertices[:, 1].max() == pytest.approx(model.geom_aabb[0, 5])  # Its z axis is turned onto y.
    assert vertices[:, 0].max() == pytest.approx(6)


def test_a_line_ends_at_the_right_edge_and_has_a_gap_at_nan():
    path = re.search(r'd="([^"]*)" fill="none"', charts.line("t", [0, 2, math.nan, 1], 4, "1 s"))[1]
    assert path == "M71.5,110.0 142.5,6.0M284.5,58.0"


def test_a_name_that_another_page_took_is_not_overwritten(tmp_path, monkeypatch):
    saves = Saves(tmp_path)
    first = saves.add({"w": np.ones(1)}, "ice", {})
    monkeypatch.setattr(saves, "_numbered", list)
    second = saves.add({"w": np.zeros(1)}, "ice", {})
    assert (load_weights(first)["w"], load_weights(second)["w"]) == (1, 0)
    assert Saves(tmp_path).names() == ["g1-002-ice.safetensors", "g1-001-ice.safetensors"]


def test_the_server_opens_no_tunnel(monkeypatch):
    monkeypatch.setattr(viser._viser, "ViserTunnel", lambda *_: pytest.fail("A tunnel was made."))
    with serving("127.0.0.1", 0) as server:
        assert server.request_share_url() is None


def test_only_the_page_itself_may_open_the_websocket():
    with serving("127.0.0.1", 0) as server:

        def opens(host, origin):
            """The names are only headers: every connection goes to this server."""
            with socket.create_connection(("127.0.0.1", server.get_port())) as own:
                try:
                    connect(
                        f"ws://{host}", sock=own, origin=origin, subprotocols=[protocol], close_timeout=0
                    ).close()
                except InvalidStatus as refusal:
                    assert refusal.response.status_code == 403
                    return False
            return True

        protocol = f"viser-v{viser.__version__}"
        assert opens("127.0.0.1:8080", "http://127.0.0.1:8080") and opens(
            "localhost:9000", "http://localhost:9000"
        )
        for origin in ("https://site.example", "http://127.0.0.1:3000", "null"):
            assert not opens("127.0.0.1:8080", origin)
        assert not opens("site.example:8080", "http://site.example:8080")


def test_stepping_an_episode_equals_living_it_and_old_episodes_can_be_forgotten():
    whole, stepped = Lifetime("stream-fast", "ice:400", 0), Lifetime("stream-fast", "ice:400", 0, remember=1)
    while not whole.over:
        whole.live_episode()
        assert list(stepped.episode()) == list(range(1, whole.episodes["steps"][-1] + 1))
        assert stepped.episodes.tolist() == whole.episodes[-1:].tolist()
    assert len(whole.episodes) > 1
