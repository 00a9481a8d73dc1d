from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure

from app.http import images
from headwater.plots import maps, render


def drawn(latitude, longitude):
    table = pd.DataFrame({"latitude": latitude, "longitude": longitude, "value": 1.0})
    maps.draw_map(axes := Figure().add_subplot(), "", table, "value", maps.around_normal(1, "mm"))
    return axes


def has_line_near(axes, longitude, latitude):
    lines = [each for each in axes.collections if hasattr(each, "get_segments")]
    every = shapely.MultiLineString([part for each in lines for part in each.get_segments()])
    return every.distance(shapely.Point(longitude, latitude)) < 0.7


def test_the_pacific_is_whole_and_has_a_coast_on_each_side():
    axes = drawn([-34, 38, 20], [151, -122, -170])
    west, east = axes.get_xlim()
    assert 120 < west < 151 and 238 < east < 270
    assert has_line_near(axes, 142.5, -10.7)  # Cape York
    assert has_line_near(axes, 250, 22.9)  # the tip of Baja California
    assert not has_line_near(axes, 200, 0)


def test_state_lines_meet_at_the_four_corners():
    assert has_line_near(drawn([35, 39], [-112, -106]), 250.95, 37)


def test_europe_is_not_cut_at_greenwich():
    assert np.ptp(drawn([40, 42], [-8, 2]).get_xlim()) < 20


def test_a_figure_is_drawn_again_only_when_what_it_shows_changes(monkeypatch):
    calls = []
    monkeypatch.setattr(render, "render", lambda *_, **options: calls.append(options) or b"image")
    table = pd.DataFrame({"value": [1.0, 2.0]})
    for each, about in ((table, "a"), (table.copy(), "a"), (table + 1, "a"), (table, "b")):
        images._draw("counted", each, about=about)
    assert [each["about"] for each in calls] == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("roc", {"hit_rate": [0.9, 0.5], "false_alarm_rate": [0.4, 0.1]}),
        (
            "economic_value",
            {"cost_to_loss": [0.1, 0.5], "of_chance": [0.4, -3], "of_alert": np.nan},
        ),
    ],
)
def test_simulated_data_is_marked_even_without_a_title(name, table):
    options = {"about": "storms", "units": "mm", "format": "svg", "titled": False}
    image = render.render(name, pd.DataFrame(table), simulated=True, **options)
    assert b"SIMULATED" in image and b"storms" not in image


def test_a_combined_target_is_not_a_place_on_the_map():
    north, east = (each.ravel() for each in np.meshgrid([30, 32, 34, 36], [240, 242, 244, 246]))
    table = pd.DataFrame({"location": "cell", "latitude": north, "longitude": east, "value": 1.0})
    table.loc[16] = ["area_mean", 33, 243, 1.0]
    maps.draw_map(axes := Figure().add_subplot(), "", table, "value", maps.around_normal(1, "mm"))
    assert axes.collections[0].get_array().shape[:2] == (4, 4)


def test_the_coefficients_of_a_combined_target_are_mapped():
    table = pd.DataFrame({"location": "sum", "latitude": [30, 40], "longitude": 200, "value": 1.0})
    maps.draw_map(axes := Figure().add_subplot(), "", table, "value", maps.around_normal(1, "mm"))
    assert len(axes.collections[0].get_offsets()) == 2


def test_the_heading_is_inside_the_picture_when_a_map_leaves_room_unused():
    table = pd.DataFrame({"latitude": [30, 45], "longitude": [200, 290], "anomaly": 1.0})
    options = {"about": "a", "units": "mm", "format": "svg", "width": "narrow", "titled": False}
    drawing = ElementTree.fromstring(render.render("anomaly", table, simulated=True, **options))
    (mark,) = (each for each in drawing.iter() if "SIMULATED" in (each.text or ""))
    assert 0 < float(mark.get("y")) < 25


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_name_that_xml_forbids_does_not_break_the_picture():
    table = pd.DataFrame({"time": ["2020-01-01"], "value": 1.0})
    options = {"about": "<script>\x01&", "units": "m\x0c]]>", "simulated": False, "format": "svg"}
    texts = "".join(ElementTree.fromstring(render.render("series", table, **options)).itertext())
    assert "<script> &" in texts and "m ]]>" in texts
