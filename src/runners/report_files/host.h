#pragma once

#include <atomic>
#include <memory>

#include "runners/runner.h"

namespace muster::report_files {

/// Files share a command only while `reports_name_files`, which a suite's hosts find out between them.
std::unique_ptr<Host> open_host(const Suite& suite, const Slot& slot, std::atomic<bool>& reports_name_files);

}  // namespace muster::report_files
