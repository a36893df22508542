# All that a controller needs of Nomad to run pools. Without read-logs it cannot quote an agent's last words.

namespace "muster-agents" {
  capabilities = ["list-jobs", "read-job", "submit-job", "read-logs"]
}
