#pragma once

// A command removes old reports before its run, so that a run which never ends leaves no stale result. It must not
// remove a file that it has yet to read, nor any because of a mistake in another's name.

#include "base/text.h"

namespace muster::client {

/// Throws InputError for a report that has no format, or is one of `inputs`.
void check_reports(const Strings& reports, const Strings& inputs = {});
void check_not_inputs(const Strings& reports, const Strings& inputs);

/// Removes the reports, but for those among `unread`. Throws InputError if one cannot be written.
void clear_reports(const Strings& reports, const Strings& unread = {});

}  // namespace muster::client
