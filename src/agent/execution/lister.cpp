#include "agent/execution/lister.h"

#include <algorithm>

#include "agent/run/side_job.h"
#include "model/listing_comparison.h"
#include "runners/ordering.h"

namespace muster {
namespace {

constexpr std::size_t tests_in_a_message = 10'000;

}  // namespace

Discovery Lister::list() {
  const TimedPhase phase(run_.reporter(), PhaseKind::listing, host_slot_.suite.suite.name, host_slot_.slot.index);
  SideJob job(run_.run(), host_slot_.suite.suite, "listing the tests", control_.signal());
  if (host_slot_.suite.tools) job.watch_for_lacks(*host_slot_.suite.tools);
  Runner& runner = *host_slot_.suite.runner;
  const std::optional<Strings>& finished = host_slot_.suite.ran_unlisted;
  Discovery discovery =
      finished ? runner.discover_rest(host_slot_.slot, job, *finished) : runner.discover(host_slot_.slot, job);
  if (job.lack()) control_.drop_out(job.lack()->message, job.lack()->output);
  for (const TestCase& test : discovery.tests) {
    if (test.constraints && control_.shows_a_lack(host_slot_.suite, test.constraints->skip_reason)) break;
  }
  if (const Strings& order = host_slot_.suite.suite.order; !order.empty()) {
    const Strings missing = put_in_order(discovery.tests, order);
    if (!missing.empty()) {
      job.fail("its order names tests that it does not have", join(missing, "\n"));
      discovery.tests.clear();
    }
  }
  if (job.excuse()) control_.hand_back(*job.excuse());
  if (!control_.is_stopped()) host_slot_.suite.listing_digest = listing_digest(discovery.tests);
  return discovery;
}

void Lister::send(Discovery discovery, const std::string& digest) {
  for (const std::string& path : discovery.empty_paths) {
    run_.reporter().report_of_host({Severity::no_tests, "", "there are no tests in " + path});
  }
  auto next = discovery.tests.begin();
  do {
    const auto first = next;
    next += std::min<std::ptrdiff_t>(tests_in_a_message, discovery.tests.end() - first);
    run_.outbox().send_now(TestsFound{lease_.id,
                                      {std::make_move_iterator(first), std::make_move_iterator(next)},
                                      discovery.one_at_a_time,
                                      discovery.start_up_s,
                                      digest,
                                      discovery.filtered});
    run_.outbox().wait_for_room();
  } while (next != discovery.tests.end());
}

bool Lister::confirm() {
  const std::scoped_lock lock(host_slot_.suite.listing_mutex);
  if (lease_.listing.empty() || lease_.listing == host_slot_.suite.listing_digest) return true;
  Discovery discovery = list();
  if (lease_.listing == host_slot_.suite.listing_digest) return true;
  if (!control_.is_stopped()) send(std::move(discovery), host_slot_.suite.listing_digest);
  return false;
}

}  // namespace muster
