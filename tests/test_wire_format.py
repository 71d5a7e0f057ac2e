"""Compares the installed Ray with proto/ and with the hook's points, as the launch check does."""

import re

import pytest

from harness import BIN, RAY_VERSION, ROOT
from rayscope._native.compatibility import find_mismatches, wire_format

MODULES = "ray.dashboard.modules"

# For each release, the names that were missing or different in the release before it. A name covers
# all that start with it. Each is harmless, or is handled by src/model/ray_dialect.
CHANGED_IN = {
    (2, 55): [
        "ray.rpc.ActorTableData.fallback_strategy",
        "ray.rpc.TaskInfoEntry.fallback_strategy",
        "ray.rpc.events.TaskDefinitionEvent.fallback_strategy",
        "ray.rpc.events.ActorTaskDefinitionEvent.fallback_strategy",
        "ray.rpc.ErrorType.OBJECT_UNRECONSTRUCTABLE_REF_NOT_FOUND is `31`",
        "ray.rpc.ErrorType.OBJECT_UNRECONSTRUCTABLE_TASK_CANCELLED is `32`",
        "ray.rpc.ErrorType.OBJECT_UNRECONSTRUCTABLE_LINEAGE_DISABLED is `33`",
        "ray.rpc.ErrorType.WORKER_STARTUP_FAILED is missing",
    ],
    (2, 56): [
        "ray.rpc.ObservabilityPubSubService.GcsPublish is missing",
        "ray.rpc.ObservabilityPubSubService.GcsSubscriber",
        "ray.rpc.GetTracebackRequest.subprocesses is missing",
        "ray.rpc.CpuProfilingRequest.idle is missing",
        "ray.rpc.CpuProfilingRequest.subprocesses is missing",
        f"{MODULES}.platform_events.platform_event_head.PlatformEventsHead is missing",
    ],
    (2, 57): [
        "ray.rpc.ChannelType.WORKER_REF_REMOVED_CHANNEL is `1`",
        "ray.rpc.ChannelType.RAY_ERROR_INFO_CHANNEL is `7`",
        "ray.rpc.ChannelType.RAY_NODE_RESOURCE_USAGE_CHANNEL is `9`",
        "ray.rpc.PubMessage.error_info_message is `ray.rpc.ErrorTableData = 11`",
        "ray.rpc.PubMessage.node_resource_usage_message is `ray.rpc.NodeResourceUsage = 13`",
        "ray.rpc.PubMessage.sequence_id is `int64 = 15`",
        "ray.rpc.ErrorType.STREAMING_GENERATOR_REPLAY_INCONSISTENT is missing",
        "ray.rpc.PlacementGroupTableData.topology_",
        "ray.rpc.PlacementGroupTableData.Topology",
        f"{MODULES}.reporter.reporter_agent.ReporterAgent.JaxProfiling is missing",
        f"{MODULES}.reporter.jax_profile_manager.JaxProfilingManager is missing",
    ],
    # An int32 can be read as an int64.
    (2, 58): [
        "ray.rpc.TaskLogInfo.stdout_start is `int32 = 3`",
        "ray.rpc.TaskLogInfo.stdout_end is `int32 = 4`",
        "ray.rpc.TaskLogInfo.stderr_start is `int32 = 5`",
        "ray.rpc.TaskLogInfo.stderr_end is `int32 = 6`",
    ],
    (2, 60): ["ray.rpc.ActorTableData.previous_incarnations", "ray.rpc.PreviousActorIncarnation"],
    (2, 61): [f"{MODULES}.reporter.npu_providers.NpuMetricProvider is missing"],
}


@pytest.fixture(scope="module")
def ours():
    return wire_format.our_files(BIN / "rayscope")


def test_ray_differs_from_what_we_need_only_where_that_is_known():
    known = tuple(
        name for release in CHANGED_IN if release > RAY_VERSION for name in CHANGED_IN[release]
    )
    found = find_mismatches(str(BIN / "rayscope"))
    assert [mismatch for mismatch in found if not mismatch.startswith(known)] == []
    assert [name for name in known if not any(one.startswith(name) for one in found)] == []


def test_the_binary_holds_every_declaration(ours):
    folder = ROOT / "proto"
    sources = {str(path.relative_to(folder)) for path in folder.rglob("*.proto")}
    assert {file.name for file in ours} == sources - {"rayscope/native.proto"}
    assert len(wire_format.declarations(ours)) > 400


def test_every_method_that_the_source_names_is_declared(ours):
    named = {
        f"{service}.{method}"
        for path in (ROOT / "src").rglob("*")
        if path.suffix in (".cc", ".h")
        for service, method in re.findall(r'"/(ray\.rpc[\w.]+)/(\w+)"', path.read_text())
    }
    declared = {name for name, text in wire_format.declarations(ours).items() if "returns" in text}
    # Only the dialect of older versions uses this service.
    assert {name for name in named if "InternalPubSubGcsService" not in name} == declared


def test_we_know_every_enum_value(ours):
    def numbers(files):
        return {
            f"{file.package}.{enum.name}": {value.number for value in enum.value}
            for file in files
            for enum in file.enum_type
        }

    known, rays = numbers(ours), numbers(wire_format.rays_files())
    del known["ray.rpc.ChannelType"]  # we only send it
    assert {name: rays[name] - known[name] for name in known if rays[name] - known[name]} == {}
