#pragma once

// The enumerators that a reader accepts, and their names in the schema. An incomplete list fails the build.

#include <boost/describe/enum.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include "model/load/plan.h"
#include "model/messages.h"
#include "protocol/content.h"

#define MUSTER_CASE(unused, Enum, name) case Enum::name:
#define MUSTER_ENUMERATORS(Enum, ...)                                                 \
  BOOST_DESCRIBE_ENUM(Enum, __VA_ARGS__)                                              \
  constexpr bool is_enumerator(Enum value) {                                          \
    switch (value) {                                                                  \
      BOOST_PP_SEQ_FOR_EACH(MUSTER_CASE, Enum, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
      return true;                                                                    \
    }                                                                                 \
    return false;                                                                     \
  }

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"

namespace muster {

MUSTER_ENUMERATORS(Outcome, not_run, skipped, passed, flaky, failed, timed_out, crashed)
MUSTER_ENUMERATORS(LockScope, lab, agent, run)
MUSTER_ENUMERATORS(Isolation, native, test, group, source)
MUSTER_ENUMERATORS(Slicing, automatic, count, time, assembly, bucket)
MUSTER_ENUMERATORS(Purpose, run, list, dry_run)
MUSTER_ENUMERATORS(Reuse, off, on, audit)
MUSTER_ENUMERATORS(Severity, failure, incomplete, note, no_tests)
MUSTER_ENUMERATORS(PhaseKind, queueing, shipping, set_up, listing, host_start, fixture, tear_down)
MUSTER_ENUMERATORS(RunTaskKind, set_up_run, watch, clean_up_run, close_hosts, combine)
MUSTER_ENUMERATORS(EntryKind, file, folder, link)

namespace load {

MUSTER_ENUMERATORS(ValueSource, between, regex, header, json, attribute, field, inner_text, selected_option, tag_count,
                   variable, cookie, body, hidden_fields, url, status, time_ms, page_time_ms, outcome, chance)
MUSTER_ENUMERATORS(Comparison, exists, equals, contains, matches, number, below, at_most, above, at_least)
MUSTER_ENUMERATORS(StepKind, request, think, set, transaction, loop, branch, stream, message)
MUSTER_ENUMERATORS(StreamKind, none, websocket, events)
MUSTER_ENUMERATORS(RowOrder, sequential, random, unique, fixed)
MUSTER_ENUMERATORS(Mix, iterations, users, pace, sequence)
MUSTER_ENUMERATORS(Connections, per_user, per_iteration, pooled)
MUSTER_ENUMERATORS(HttpVersion, one, two, negotiated)
MUSTER_ENUMERATORS(SeriesKind, request, page, transaction, test, stage, unrecorded)
MUSTER_ENUMERATORS(LoadVerdict, invalid, failed, passed)

}  // namespace load
}  // namespace muster

#pragma GCC diagnostic pop
