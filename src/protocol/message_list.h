#pragma once

// The types that are encoded whole. The schema is all that these hold. Add to the end only.

#include "model/plan/script_order.h"
#include "protocol/content.h"
#include "protocol/load_job.h"
#include "protocol/wire.h"

#define MUSTER_FOR_EACH_MESSAGE(APPLY) \
  APPLY(AgentMessage)                  \
  APPLY(AgentRecord)                   \
  APPLY(Attempt)                       \
  APPLY(BlobQuery)                     \
  APPLY(CheckpointBatch)               \
  APPLY(ControllerMessage)             \
  APPLY(EventBatch)                    \
  APPLY(FileIndex)                     \
  APPLY(History)                       \
  APPLY(Manifest)                      \
  APPLY(Pack)                          \
  APPLY(Plan)                          \
  APPLY(ScriptOrder)                   \
  APPLY(RunPage)                       \
  APPLY(SubmitReply)                   \
  APPLY(SubmitRequest)                 \
  APPLY(load::News)                    \
  APPLY(load::WorkerControl)           \
  APPLY(load::WorkerJob)               \
  APPLY(SecretsRequest)                \
  APPLY(RecordBatch)
