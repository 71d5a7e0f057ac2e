import json

from rayscope._binary import find_binary
from rayscope._native.compatibility import hook_points, wire_format

_ours = wire_format.our_files(find_binary())
_found = hook_points.mismatches() + wire_format.mismatches(_ours, wire_format.rays_files())
print(f"\n{json.dumps(_found)}")
