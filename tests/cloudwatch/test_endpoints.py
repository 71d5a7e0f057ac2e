"""Where calls would go, compared with botocore's endpoint rules. No call is made."""

import itertools

import pytest
from botocore.endpoint_provider import EndpointProvider
from botocore.loaders import Loader

SERVICES = {"logs": "logs", "monitoring": "cloudwatch", "ssm": "ssm", "iam": "iam", "sts": "sts"}


@pytest.fixture
def endpoints(sandbox):
    def run(region="us-west-2", check=True, **env):
        path = sandbox.path / "cluster.yaml"
        path.write_text(f"provider: {{region: {region}, cloudwatch: {{agent: {{config: a}}}}}}")
        ran = sandbox.rayscope("cloudwatch", "endpoints", path, env=env, check=check)
        rows = map(str.split, ran.stdout.splitlines())
        return {service: (url, signed) for signed, service, url in rows} if check else ran.stderr

    return run


def test_each_partition_with_fips_and_dual_stack(endpoints):
    loader = Loader()
    partitions = loader.load_data("partitions")
    rules = {
        name: EndpointProvider(loader.load_service_model(model, "endpoint-rule-set-1"), partitions)
        for name, model in SERVICES.items()
    }
    regions = []
    for partition in partitions["partitions"]:
        regions += [name for name in partition["regions"] if "global" not in name][-2:]
    for region, fips, dual in itertools.product(regions, [False, True], [False, True]):
        expected = {}
        for name, rule in rules.items():
            found = rule.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual)
            (scheme,) = found.properties.get("authSchemes", [{}])
            expected[name] = (found.url + "/", scheme.get("signingRegion", region))
        env = {"AWS_USE_FIPS_ENDPOINT": str(fips), "AWS_USE_DUALSTACK_ENDPOINT": str(dual)}
        assert endpoints(region, **env) == expected


def test_the_environment_wins_over_the_profile(endpoints, sandbox):
    def logs(**env):
        return endpoints(**env)["logs"][0]

    (sandbox.home / ".aws").mkdir()
    (sandbox.home / ".aws/config").write_text(
        "[default]\nuse_fips_endpoint = true\n[profile near]\nendpoint_url = http://127.0.0.1:9\n"
    )
    assert logs() == "https://logs-fips.us-west-2.amazonaws.com/"
    assert logs(AWS_USE_FIPS_ENDPOINT="false") == "https://logs.us-west-2.amazonaws.com/"
    assert logs(AWS_PROFILE="near") == "http://127.0.0.1:9/"
    assert logs(AWS_PROFILE="near", AWS_ENDPOINT_URL="http://localhost") == "http://localhost/"
    ignoring = {"AWS_PROFILE": "near", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true"}
    assert logs(**ignoring) == "https://logs.us-west-2.amazonaws.com/"
    error = endpoints(check=False, AWS_USE_FIPS_ENDPOINT="ture")
    assert "AWS_USE_FIPS_ENDPOINT takes true or false" in error


def test_a_malformed_profile_is_an_error(endpoints, sandbox):
    (sandbox.home / ".aws").mkdir()
    (sandbox.home / ".aws/config").write_text("[default]\nuse_fips_endpoint true\n")
    assert ".aws/config:2: expected [section], key = value" in endpoints(check=False)
