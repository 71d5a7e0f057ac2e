#include "net/http/origin.h"

#include <gtest/gtest.h>

namespace rayscope {
namespace {

bool lets_in(HostPolicy policy, const std::string& host, Fields headers = {}) {
  headers.emplace_back("Host", host);
  const std::vector<std::string> allowed = {"Ray.Example.com"};
  return !check_origin({.headers = headers}, policy, allowed);
}

const Fields kBrowser = {{"User-Agent", "Mozilla/5.0"}};

TEST(Origin, AddressesAndAllowedNamesPassEverywhere) {
  for (const HostPolicy policy : {HostPolicy::Loopback, HostPolicy::Network}) {
    for (const char* host : {"10.0.0.1:8265", "[::1]:8265", "localhost", "ray.example.com.:80"})
      EXPECT_TRUE(lets_in(policy, host, kBrowser)) << host;
  }
}

TEST(Origin, OnLoopbackNoOtherNamePasses) {
  EXPECT_FALSE(lets_in(HostPolicy::Loopback, "head"));
  EXPECT_FALSE(lets_in(HostPolicy::Loopback, "evil.example"));
}

TEST(Origin, OnANetworkOnlyBrowsersAreHeldToNames) {
  EXPECT_TRUE(lets_in(HostPolicy::Network, "evil.example", {{"User-Agent", "Go-http-client/1.1"}}));
  for (const char* host :
       {"head:8265", "a-head-svc.ns.svc", "a-head-svc.ns.svc.cluster.local:8265"})
    EXPECT_TRUE(lets_in(HostPolicy::Network, host, kBrowser)) << host;
  for (const char* host : {"evil.example", "evil.example.", "a.svc.cluster.local.evil.example", ""})
    EXPECT_FALSE(lets_in(HostPolicy::Network, host, kBrowser)) << host;
  EXPECT_FALSE(lets_in(HostPolicy::Network, "evil.example",
                       {{"User-Agent", "curl/8"}, {"Accept-Language", "en"}}));
}

TEST(Origin, AnotherOriginNeverPasses) {
  EXPECT_FALSE(lets_in(HostPolicy::Any, "head", {{"Origin", "http://evil.example"}}));
}

}  // namespace
}  // namespace rayscope
