#include "platform/windows/process_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

namespace muster::platform {
namespace {

// Bit 29 marks a status as an application's own.
constexpr DWORD killed_status = 0xE04D'4B4C;
constexpr Seconds patience_for_kill_s = 30;

const std::map<DWORD, const char*> endings{{killed_status, "was killed"},
                                           {0x8000'0003, "crashed at a breakpoint"},
                                           {0xC000'0005, "crashed with an access violation"},
                                           {0xC000'001D, "crashed with an illegal instruction"},
                                           {0xC000'007B, "found a DLL that is damaged or for another processor"},
                                           {0xC000'0094, "crashed with a division by zero"},
                                           {0xC000'00FD, "crashed with a stack overflow"},
                                           {0xC000'0135, "could not find a DLL that it needs"},
                                           {0xC000'0139, "could not find a function in one of its DLLs"},
                                           {0xC000'013A, "was interrupted"},
                                           {0xC000'0374, "crashed with a corrupt heap"},
                                           {0xC000'0409, "aborted"},
                                           {0xE043'4352, "crashed with an unhandled .NET exception"},
                                           {0xE06D'7363, "crashed with an unhandled C++ exception"}};

/// Windows puts a console's own process into the job of the program that it serves.
bool is_live_program(ULONG_PTR id) {
  const Owned process(OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, static_cast<DWORD>(id)));
  if (!process || WaitForSingleObject(process.get(), 0) != WAIT_TIMEOUT) return false;
  std::array<wchar_t, MAX_PATH> path{};
  DWORD size = path.size();
  QueryFullProcessImageNameW(process.get(), 0, path.data(), &size);
  return !lower(narrow(path.data())).ends_with("\\conhost.exe");
}

Owned new_job() {
  Owned job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  // A crash would otherwise wait for someone to close its dialog.
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (!job || !SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits)) {
    fail("create a Job Object");
  }
  return job;
}

/// The process is born in its job, so that no moment passes in which it could outlive Muster. And it inherits only
/// its own streams, though other threads are starting other programs.
class StartAttributes {
 public:
  StartAttributes(HANDLE job, const ProcessTree::Streams& streams) : job_(job) {
    for (HANDLE stream : streams) {
      if (std::ranges::count(inherited_, stream) > 0) continue;
      if (SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT)) inherited_.push_back(stream);
    }
    constexpr DWORD_PTR job_list = 0x2000D;  // PROC_THREAD_ATTRIBUTE_JOB_LIST, which mingw-w64 10 lacks.
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
    storage_.resize(size);
    if (!InitializeProcThreadAttributeList(list(), 2, 0, &size) || !add(job_list, {&job_, 1}) ||
        (!inherited_.empty() && !add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited_))) {
      fail("prepare a process");
    }
  }
  StartAttributes(const StartAttributes&) = delete;
  StartAttributes& operator=(const StartAttributes&) = delete;
  ~StartAttributes() { DeleteProcThreadAttributeList(list()); }

  LPPROC_THREAD_ATTRIBUTE_LIST list() { return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data()); }

 private:
  bool add(DWORD_PTR attribute, std::span<HANDLE> handles) {
    return UpdateProcThreadAttribute(list(), 0, attribute, handles.data(), handles.size_bytes(), nullptr, nullptr);
  }

  HANDLE job_;
  std::vector<HANDLE> inherited_;
  std::vector<std::byte> storage_;
};

}  // namespace

std::string describe(const ExitStatus& status) {
  const auto code = static_cast<DWORD>(status.signal);
  if (code == 0) return fmt::format("exited with status {}", status.code);
  if (code == killed_status) return endings.at(code);
  return fmt::format("{} (0x{:08X})", endings.contains(code) ? endings.at(code) : "crashed", code);
}

bool has_console() { return GetConsoleCP() != 0; }

std::unique_ptr<ProcessTree> ProcessTree::start(Launch launch, const fs::path& directory, Streams streams,
                                                bool is_apart) {
  Owned job = new_job();
  StartAttributes attributes(job.get(), streams);
  STARTUPINFOEXW start{.StartupInfo = {.cb = sizeof start,
                                       .dwFlags = STARTF_USESTDHANDLES,
                                       .hStdInput = streams[0],
                                       .hStdOutput = streams[1],
                                       .hStdError = streams[2]},
                       .lpAttributeList = attributes.list()};
  const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT |
                      (is_apart ? CREATE_NEW_PROCESS_GROUP : 0) | (has_console() ? 0 : CREATE_NO_WINDOW);
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(launch.program.c_str(), launch.line.data(), nullptr, nullptr, TRUE, flags,
                      launch.environment.data(), directory.empty() ? nullptr : directory.c_str(), &start.StartupInfo,
                      &started)) {
    const DWORD error = GetLastError();
    const bool too_deep = directory.native().size() > MAX_PATH - 2;
    fail(fmt::format("start {}{}", launch.program.string(), too_deep ? " in a folder of over 258 characters" : ""),
         error);
  }
  CloseHandle(started.hThread);
  return std::make_unique<ProcessTree>(Owned(started.hProcess), std::move(job));
}

ExitStatus ProcessTree::first_status() const {
  DWORD code = killed_status;
  GetExitCodeProcess(object(), &code);
  const bool is_exception = code >> 28U == 0xC || endings.contains(code);
  return is_exception ? ExitStatus{.signal = static_cast<int>(code)} : ExitStatus{.code = static_cast<int>(code)};
}

bool ProcessTree::has_live_processes() const {
  struct {
    DWORD assigned;
    DWORD listed;
    std::array<ULONG_PTR, 64> ids;
  } list{};
  QueryInformationJobObject(job_.get(), JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  return std::ranges::any_of(std::span(list.ids).first(list.listed), is_live_program);
}

void ProcessTree::start_killing() const { TerminateJobObject(job_.get(), killed_status); }

void ProcessTree::wait_until_empty() const {
  // A process that is stuck in a driver cannot be killed, and must not stop the agent.
  const Seconds deadline = steady_now() + patience_for_kill_s;
  while ((WaitForSingleObject(object(), 0) == WAIT_TIMEOUT || has_live_processes()) && steady_now() < deadline)
    Sleep(1);
}

}  // namespace muster::platform
