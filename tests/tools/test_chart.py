"""The chart of a benchmark's report."""

from xml.etree import ElementTree

from chart import draw


def test_each_bar_is_the_ratio_to_the_fastest_peer_and_names_stay_text():
    def outcome(case, **ratios):
        listed = [{"against": name, "of_bests": ratio} for name, ratio in ratios.items()]
        return {"case": case, "ratios": listed}

    outcomes = [outcome("a<b", slow=9, fast=2), outcome("alone"), outcome("c", slow=0.5)]
    chart = ElementTree.fromstring(draw({"processor": "A&B", "threads": 2, "outcomes": outcomes}))
    texts = [element.text for element in chart if element.text]
    assert texts[1:-1] == ["a<b", "2.00x fast", "c", "0.50x slow"]
    first, second = (float(bar.get("width")) for bar in chart if bar.get("height") == "17")
    assert first == 4 * second
