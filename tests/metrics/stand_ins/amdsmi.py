"""A stand-in for AMD's package: two cards, of which the second does not give its load.

The processes whose ids are in the file $STAND_IN_PIDS use the first.
"""

import os
from pathlib import Path
from types import SimpleNamespace

AmdSmiInitFlags = SimpleNamespace(INIT_AMD_GPUS=2)
AmdSmiMemoryType = SimpleNamespace(VRAM=0)


class AmdSmiLibraryException(Exception):
    pass


def _pids():
    return [int(word) for word in Path(os.environ["STAND_IN_PIDS"]).read_text().split()]


def amdsmi_init(flags):
    print("a library may print", end="", flush=True)


def amdsmi_shut_down():
    pass


def amdsmi_get_processor_handles():
    return [0, 1]


def amdsmi_get_gpu_asic_info(card):
    return {"market_name": "Instinct", "device_id": "0x74a1"}


def amdsmi_get_gpu_device_uuid(card):
    return f"AMD-{card}"


def amdsmi_get_gpu_busy_percent(card):
    if card == 1:
        raise AmdSmiLibraryException
    return 55


def amdsmi_get_gpu_memory_usage(card, kind):
    return 600 << 20


def amdsmi_get_gpu_memory_total(card, kind):
    return 190_000 << 20


def amdsmi_get_power_info(card):
    return {"average_socket_power": "N/A" if card == 1 else 300}


def amdsmi_get_gpu_compute_process_info():
    return [{"process_id": pid} for pid in _pids()]


def amdsmi_get_gpu_process_list(card):
    return [{"pid": pid, "memory_usage": {"vram_mem": 500 << 20}} for pid in _pids() if card == 0]
