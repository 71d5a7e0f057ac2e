#include "simulation/cluster.h"

#include "base/format.h"

namespace rayscope::simulation {
namespace {

// SplitMix64's finaliser. It is a bijection, so different numbers give different ids.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

}  // namespace

std::string random_bytes(char kind, std::uint64_t number, std::size_t size) {
  std::string bytes;
  for (number += static_cast<std::uint64_t>(kind) << 56U; bytes.size() < size;) {
    number = scramble(number);
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
  bytes.resize(size);
  return bytes;
}

std::string node_id(int node) {
  return random_bytes('n', node, 28);
}

std::string worker_id(int worker) {
  return random_bytes('w', worker, 28);
}

std::string actor_id(int actor) {
  return random_bytes('a', actor, 12).append(kJobId);
}

std::string class_of(int actor) {
  return fmt::format("Shard{}", actor % 10);
}

std::string ip_of(int node) {
  return fmt::format("127.1.{}.{}", node / 250, node % 250 + 1);
}

}  // namespace rayscope::simulation
