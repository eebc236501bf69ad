"""Gauges that are made at the moment when Prometheus asks."""

from collections.abc import Mapping

from prometheus_client.core import GaugeMetricFamily


def gauge(name: str, meaning: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"kingclaw_{name}", meaning, float(value or 0))


def gauges(
    name: str, meaning: str, labels: list[str], values: Mapping[tuple[str, ...], float | None]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"kingclaw_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, float(value or 0))
    return family
