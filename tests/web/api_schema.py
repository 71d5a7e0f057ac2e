"""Checks answers of /api/v1 against the schemas in the server's OpenAPI document."""

from jsonschema import Draft202012Validator, validators

JSON = "application/json"


def _declared_fields(node, pointer=""):
    """Yields each `properties` mapping in the document, with where it is."""
    if isinstance(node, dict):
        if "properties" in node:
            yield pointer, node["properties"]
        for key, child in node.items():
            yield from _declared_fields(child, f"{pointer}/{key}")
    elif isinstance(node, list):
        for index, child in enumerate(node):
            yield from _declared_fields(child, f"{pointer}/{index}")


class ApiSchema:
    """Also notes which fields it has seen, because an empty list satisfies any schema."""

    def __init__(self, document):
        self.document = document
        self._seen = set()
        self._validator = validators.extend(Draft202012Validator, {"properties": self._note})

    def _note(self, validator, properties, instance, schema):
        if isinstance(instance, dict) and instance.keys() >= set(schema["required"]):
            self._seen.update((id(properties), name) for name in instance)
        yield from Draft202012Validator.VALIDATORS["properties"](
            validator, properties, instance, schema
        )

    def _responses(self, route):
        return self.document["paths"][f"/api/v1/{route}"]["get"]["responses"]

    def json_routes(self):
        routes = (path.removeprefix("/api/v1/") for path in self.document["paths"])
        return [route for route in routes if JSON in self._responses(route)["200"]["content"]]

    def check(self, route, answer, status=200):
        responses = self._responses(route)
        schema = responses.get(str(status), responses["default"])["content"][JSON]["schema"]
        assert schema, f"{route} has no schema. Add one in src/api/schemas/."
        self._validator({**schema, "components": self.document["components"]}).validate(answer)

    def unseen_fields(self):
        """The declared fields that no checked answer has had, as "Schema/path/to/field"."""
        return {
            f"{pointer[1:]}/{name}".replace("/properties", "").replace("/items", "")
            for pointer, properties in _declared_fields(self.document["components"]["schemas"])
            for name in properties
            if (id(properties), name) not in self._seen
        }
