// A stand-in for Ascend's libdcmi.so: card 5, with two devices. Only the first gives a temperature,
// and the processes whose ids are in the file $STAND_IN_PIDS use it.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSuccess = 0, kFailure = -1 };

struct Chip {
  char type[32], name[32], version[32];
  unsigned cores;
};

struct Memory {
  unsigned long long total_mib;
  unsigned frequency;
  unsigned long long used_mib;
};

struct Process {
  int pid;
  unsigned long bytes;
};

static int give(int* place, int value) {
  *place = value;
  return kSuccess;
}

int dcmi_init(void) {
  return kSuccess;
}
int dcmi_get_card_list(int* count, int* cards, int room) {
  return give(cards, 5) + give(count, 1);
}
int dcmi_get_device_num_in_card(int card, int* count) {
  return give(count, 2);
}
int dcmi_get_device_logic_id(int* id, int card, int device) {
  return give(id, device);
}
int dcmi_get_device_phyid_from_logicid(int logical, int* id) {
  return give(id, logical + 10);
}
int dcmi_get_device_power_info(int card, int device, int* deciwatts) {
  return give(deciwatts, 905);
}
int dcmi_get_device_health(int card, int device, int* health) {
  return give(health, device);
}

int dcmi_get_device_utilization_rate(int card, int device, int part, int* percent) {
  return give(percent, 30 * device);
}

int dcmi_get_device_temperature(int card, int device, int* celsius) {
  return device == 0 ? give(celsius, 44) : kFailure;
}

int dcmi_get_device_chip_info(int card, int device, struct Chip* chip) {
  strcpy(chip->name, "910B");
  return kSuccess;
}

int dcmi_get_device_hbm_info(int card, int device, struct Memory* memory) {
  *memory = (struct Memory){.total_mib = 65536, .used_mib = 3000};
  return kSuccess;
}

int dcmi_get_device_resource_info(int card, int device, struct Process* list, int* count) {
  FILE* file = device == 0 ? fopen(getenv("STAND_IN_PIDS"), "r") : NULL;
  if (!file) return give(count, 0);
  int found = 0;
  while (found < *count && fscanf(file, "%d", &list[found].pid) == 1)
    list[found++].bytes = 700UL << 20;
  fclose(file);
  return give(count, found);
}
