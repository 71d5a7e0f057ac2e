// A stand-in for NVIDIA's libnvidia-ml.so.1: a whole card, and a card with two MIG instances.
// The processes whose ids are in the file $STAND_IN_PIDS use the first instance.

#include <stdio.h>
#include <stdlib.h>

enum { kSuccess = 0, kNotSupported = 3, kNotFound = 6, kTooSmall = 7 };
// A handle is a card's index plus 1, or from kFirstInstance on.
enum { kWholeCard = 1, kFirstInstance = 10 };
typedef unsigned long Handle;
typedef unsigned long long Bytes;

struct Process {
  unsigned pid;
  Bytes memory;
  unsigned gpu_instance, compute_instance;
};

static int give(unsigned* place, unsigned value) {
  *place = value;
  return kSuccess;
}

int nvmlInitWithFlags(unsigned flags) {
  return kSuccess;
}
int nvmlShutdown(void) {
  return kSuccess;
}
int nvmlDeviceGetCount_v2(unsigned* count) {
  return give(count, 2);
}
int nvmlDeviceGetMaxMigDeviceCount(Handle card, unsigned* count) {
  return give(count, 7);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* card) {
  *card = index + 1;
  return kSuccess;
}

int nvmlDeviceGetMigMode(Handle card, unsigned* current, unsigned* pending) {
  return give(current, *pending = card != kWholeCard);
}

int nvmlDeviceGetMigDeviceHandleByIndex(Handle card, unsigned index, Handle* instance) {
  *instance = kFirstInstance + index;
  return index < 2 ? kSuccess : kNotFound;
}

int nvmlDeviceGetName(Handle device, char* text, unsigned size) {
  snprintf(text, size, device < kFirstInstance ? "Card" : "Card MIG 1g.10gb");
  return kSuccess;
}

int nvmlDeviceGetUUID(Handle device, char* text, unsigned size) {
  snprintf(text, size, "%s-%lu", device < kFirstInstance ? "GPU" : "MIG", device);
  return kSuccess;
}

// Total, free and used.
int nvmlDeviceGetMemoryInfo(Handle device, Bytes* memory) {
  memory[0] = (device < kFirstInstance ? 80000ULL : 10000ULL) << 20;
  memory[2] = (100ULL * device) << 20;
  memory[1] = memory[0] - memory[2];
  return kSuccess;
}

int nvmlDeviceGetUtilizationRates(Handle device, unsigned* rates) {
  return device == kWholeCard ? give(rates, 40) : kNotSupported;
}

int nvmlDeviceGetPowerUsage(Handle card, unsigned* milliwatts) {
  return give(milliwatts, 70500);
}
int nvmlDeviceGetTemperature(Handle card, int sensor, unsigned* celsius) {
  return give(celsius, 61);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(Handle device, unsigned* count, struct Process* list) {
  return give(count, 0);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Handle device, unsigned* count, struct Process* list) {
  FILE* file = device == kFirstInstance ? fopen(getenv("STAND_IN_PIDS"), "r") : NULL;
  if (!file) return give(count, 0);
  unsigned found = 0;
  for (unsigned pid; fscanf(file, "%u", &pid) == 1; ++found) {
    if (found < *count) list[found] = (struct Process){pid, 900ULL << 20};
  }
  fclose(file);
  const int fits = found <= *count;
  *count = found;
  return fits ? kSuccess : kTooSmall;
}
