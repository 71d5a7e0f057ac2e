"""Metric reports as Ray's processes send them, and scrapes as Prometheus reads them."""

import grpc
from prometheus_client.parser import text_string_to_metric_families

from harness.http import fetch

EXPORT = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
HEALTH_CHECK = "/ray.rpc.ReporterService/HealthCheck"


def otlp_report(name, points, counter=False):
    """`points` are (labels, value). Returns the serialised request."""
    # Ray 2.39 does not install OpenTelemetry.
    from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
        ExportMetricsServiceRequest,
    )
    from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_DELTA

    request = ExportMetricsServiceRequest()
    metric = request.resource_metrics.add().scope_metrics.add().metrics.add(name=name)
    if counter:
        metric.sum.is_monotonic = True
        metric.sum.aggregation_temporality = AGGREGATION_TEMPORALITY_DELTA
    for labels, value in points:
        point = (metric.sum if counter else metric.gauge).data_points.add(as_double=value)
        for key, text in labels.items():
            point.attributes.add(key=key).value.string_value = text
    return request.SerializeToString()


def promtool_parse_errors(sandbox, text):
    """Exit code 3 is advice on style, such as on Ray's CamelCase labels."""
    path = sandbox.path / "scrape.txt"
    path.write_text(text)
    with path.open() as scrape:
        checked = sandbox.run("promtool", "check", "metrics", stdin=scrape, check=False)
    return "" if checked.returncode in (0, 3) else checked.stderr or "promtool failed"


class RawRpc:
    """Calls gRPC methods with serialised requests."""

    def __init__(self, address, token=None, tls=None):
        options = [("grpc.enable_http_proxy", 0)]
        if tls:
            self.channel = grpc.secure_channel(address, tls, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def __call__(self, method, request=b"", **options):
        options = {"timeout": 120, "metadata": self.metadata, **options}
        return self.channel.unary_unary(method)(request, **options)


class Scrape:
    def __init__(self, url, token=None):
        self.text = fetch(url, token=token).require_ok().text
        self.families = list(text_string_to_metric_families(self.text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def find(self, name, **labels):
        return [s for s in self.samples if s.name == name and labels.items() <= s.labels.items()]

    def values(self, name, **labels):
        return sorted(sample.value for sample in self.find(name, **labels))
