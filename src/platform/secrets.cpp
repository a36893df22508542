#include "platform/secrets.h"

#include "platform/system.h"

namespace muster::platform {

StringMap environment_without_lab_secrets() {
  StringMap variables = environment();
  for (const char* name : {"MUSTER_TOKEN", "MUSTER_DATABASE", "PGPASSWORD", "PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY",
                           "PGSSLPASSWORD", "NOMAD_TOKEN", "SLURM_JWT"}) {
    variables.erase(name);
  }
  return variables;
}

StringMap environment_at_desk() {
  if (variable("MUSTER_DATABASE")) return environment_without_lab_secrets();
  StringMap variables = environment();
  variables.erase("MUSTER_TOKEN");
  return variables;
}

}  // namespace muster::platform
