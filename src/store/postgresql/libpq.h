#pragma once

// libpq is loaded at its first use and is not linked, so that agents and clients neither need it nor pay for it.

#include <libpq-fe.h>

namespace muster {

/// Throws InputError, naming the package, if the library is absent.
void* libpq_function(const char* name);

template <class Function>
Function* libpq_function_as(const char* name) {
  return reinterpret_cast<Function*>(libpq_function(name));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define MUSTER_LOAD(name) decltype(PQ##name)* name = libpq_function_as<decltype(PQ##name)>("PQ" #name)

struct Libpq {
  MUSTER_LOAD(clear);
  MUSTER_LOAD(cmdTuples);
  MUSTER_LOAD(connectdbParams);
  MUSTER_LOAD(conninfoFree);
  MUSTER_LOAD(conninfoParse);
  MUSTER_LOAD(errorMessage);
  MUSTER_LOAD(exec);
  MUSTER_LOAD(execPrepared);
  MUSTER_LOAD(finish);
  MUSTER_LOAD(ftype);
  MUSTER_LOAD(getResult);
  MUSTER_LOAD(getisnull);
  MUSTER_LOAD(getlength);
  MUSTER_LOAD(getvalue);
  MUSTER_LOAD(nfields);
  MUSTER_LOAD(ntuples);
  MUSTER_LOAD(parameterStatus);
  MUSTER_LOAD(pingParams);
  MUSTER_LOAD(prepare);
  MUSTER_LOAD(resultErrorField);
  MUSTER_LOAD(resultStatus);
  MUSTER_LOAD(sendQueryPrepared);
  MUSTER_LOAD(setNoticeProcessor);
  MUSTER_LOAD(setSingleRowMode);
  MUSTER_LOAD(status);
  MUSTER_LOAD(transactionStatus);
};

#undef MUSTER_LOAD

const Libpq& pq();

}  // namespace muster
