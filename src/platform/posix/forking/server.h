#pragma once

namespace muster::platform {

/// Answers requests on the channel. It returns only in each fork, with that fork's own `arguments` and output.
void serve_forks(int count, char** arguments);

}  // namespace muster::platform
