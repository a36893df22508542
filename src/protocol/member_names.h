#pragma once

// The names that the schema gives to members and variants. A struct whose list is incomplete fails the build. The
// order within a list is free, since a member's number comes from its place in the struct.

#include <boost/describe/class.hpp>
#include <string_view>

#include "protocol/enumerators.h"
#include "protocol/message_list.h"

#define MUSTER_MEMBERS(Struct, ...) BOOST_DESCRIBE_STRUCT(Struct, (), (__VA_ARGS__))
#define MUSTER_VARIANT(Variant) \
  constexpr std::string_view variant_name(const Variant*) { return #Variant; }

namespace muster {

MUSTER_VARIANT(RunEvent)
MUSTER_VARIANT(Order)
MUSTER_VARIANT(Report)
MUSTER_VARIANT(Checkpoint)

MUSTER_MEMBERS(Property, name, value)
MUSTER_MEMBERS(Lock, name, scope, capacity, amount)
MUSTER_MEMBERS(Constraints, skip_reason, timeout_s, cost_s, slots, alone, locks, require, colocate, after, needs,
               pulls_in, is_never_reused)
MUSTER_MEMBERS(TestCase, name, selector, group, together, properties, constraints, case_separator, delay_s, hides_rows,
               is_observed, is_reusable, why_it_runs)

MUSTER_MEMBERS(Configuration, values, require)
MUSTER_MEMBERS(Suite, name, runner, target, directory, arguments, environment, options, files, preinstalled, require,
               configurations, timeout_s, isolation, tests, library_folders, parameters, order, continue_after_failure,
               found_in, expects_tests, keeps_order, needs_selection)
MUSTER_MEMBERS(Rule, filter, constraints, quarantine)
MUSTER_MEMBERS(NamedTest, source, configuration, name, track, delay_s, cases)
MUSTER_MEMBERS(Timing, name, duration_s)
MUSTER_MEMBERS(Shard, index, count)
MUSTER_MEMBERS(RetryPolicy, retries, budget, fail_on_flaky)
MUSTER_MEMBERS(SlicePolicy, mode, size, time_s)
MUSTER_MEMBERS(CollectorSettings, kind, options)
MUSTER_MEMBERS(CollectingRole, name, require, collectors)
MUSTER_MEMBERS(Scripts, setup, cleanup, timeout_s, inputs, outputs)
MUSTER_MEMBERS(DeploymentItem, source, folder)
MUSTER_MEMBERS(Build, directory, arguments)
MUSTER_MEMBERS(Plan, project, title, purpose, suites, filter, rules, manifest, shipped_roots, fail_fast, retry, slicing,
               shard, timings, priority, wait_s, repeat, minimum_tests, every_agent, only, replay, agent_scripts,
               run_scripts, collectors, roles, timeout_s, directory, deployment, virtual_displays, load, features,
               experiment, required_tests, secrets, desk, shipped_folders, builds, reuse, is_ci, records_folder)

MUSTER_MEMBERS(CaseAttempt, suffix, outcome, duration_s, message, output, quarantined)
MUSTER_MEMBERS(Attempt, outcome, duration_s, message, output, agent, slot, started_at, host, setup_s, leaked, cases,
               own_outcome, failed_for_cases, had_unselected_failure, reused_from, saved_s)
MUSTER_MEMBERS(ListedTest, name, group, repetition, quarantined, traits, why_it_runs)
MUSTER_MEMBERS(TestsListed, source, configuration, tests)
MUSTER_MEMBERS(AttemptEnded, test, attempt)
MUSTER_MEMBERS(CaseVerdict, suffix, outcome, quarantined)
MUSTER_MEMBERS(Verdict, test, outcome, reason, cases)
MUSTER_MEMBERS(Problem, severity, source, message, output, agent)
MUSTER_MEMBERS(Phase, kind, agent, slot, source, started_at, duration_s)
MUSTER_MEMBERS(Artifact, test, path, hash, size, attempt)
MUSTER_MEMBERS(SliceSummary, agent, tests, predicted_s)
MUSTER_MEMBERS(Sliced, slices, predicted_s, without_history)
MUSTER_MEMBERS(Sharded, index, count, tests_in_all, fingerprint)
MUSTER_MEMBERS(RunEnded, exit_code, duration_s)
MUSTER_MEMBERS(RunBegan, runs_tests, minimum_tests, fail_on_flaky, awaited, may_reuse)
MUSTER_MEMBERS(StepEnded, name)
MUSTER_MEMBERS(HostClosed, host, doubtful)
MUSTER_MEMBERS(Reopened, tests)
MUSTER_MEMBERS(RunningTest, test, agent, for_s, unlisted_name)
MUSTER_MEMBERS(Progress, left_s, busy_agents, longest_running, waiting_for, runs_unlisted, needs_secrets)

MUSTER_MEMBERS(OpenRun, run, plan, secrets, sets_up, variables)
MUSTER_MEMBERS(LeasedTest, id, unit, timeout_s, test)
MUSTER_MEMBERS(Lease, id, run, suite, configuration, attempt, slots, tests, agent_slots, locks, variables, listing,
               queued_s, may_skip_listing, runs_unlisted, ahead)
MUSTER_MEMBERS(Recall, lease)
MUSTER_MEMBERS(Revoke, lease)
MUSTER_MEMBERS(RunTask, run, kind, role, variables, suite, configuration, partial_results)
MUSTER_MEMBERS(AbortRun, run)
MUSTER_MEMBERS(CloseRun, run)
MUSTER_MEMBERS(Acknowledge, number)
MUSTER_MEMBERS(Renew, sent_at, locked_lease_s)
MUSTER_MEMBERS(PrepareLoad, run, assignment)
MUSTER_MEMBERS(SteerLoad, run, steering)
MUSTER_MEMBERS(ListAhead, listing)
MUSTER_MEMBERS(TestsFound, lease, tests, one_at_a_time, start_up_s, digest, filtered, unlisted)
MUSTER_MEMBERS(TestStarted, lease, test, unlisted_name)
MUSTER_MEMBERS(TestEnded, lease, test, attempt, unlisted)
MUSTER_MEMBERS(TestsReturned, lease, tests)
MUSTER_MEMBERS(LeaseEnded, lease, preparing_s, unable, output, handed_back, unstarted)
MUSTER_MEMBERS(ProblemSeen, run, problem)
MUSTER_MEMBERS(ArtifactSaved, run, artifact)
MUSTER_MEMBERS(RunClosed, run)
MUSTER_MEMBERS(RunTaskDone, run, kind, role, failed, values)
MUSTER_MEMBERS(LoadNews, run, news)
MUSTER_MEMBERS(HostsClosed, run, hosts)
MUSTER_MEMBERS(PhaseEnded, run, phase)
MUSTER_MEMBERS(ListedAhead, run, digest, tests)
MUSTER_MEMBERS(ReportBatch, number, sent_at, paused_because, reports, leases_ahead)
MUSTER_MEMBERS(HeldLease, id, run, attempt, slots, locks, tests, ended_in)
MUSTER_MEMBERS(HeldRun, run, closing, closed_in)
MUSTER_MEMBERS(Resumption, session, gave_up, leases, runs)

MUSTER_MEMBERS(SourceListed, source, tests, one_at_a_time, unreachable, digest, agent, filtered)
MUSTER_MEMBERS(RunTaskAssigned, kind, agent)

MUSTER_MEMBERS(CaseHistory, suffix, duration_s, runs, failures, flakes, last_run_at)
MUSTER_MEMBERS(TestHistory, name, duration_s, setup_s, failed_last, runs, failures, flakes, last_run_at, cases,
               only_cases_count)
MUSTER_MEMBERS(History, source, configuration, tests)

MUSTER_MEMBERS(ScriptOrder, scripts, owner, directory, variables)

MUSTER_MEMBERS(ManifestEntry, path, kind, mode, size, modified_ns, content)
MUSTER_MEMBERS(Manifest, entries)
MUSTER_MEMBERS(KnownFile, entry, changed_ns, inode)
MUSTER_MEMBERS(FileIndex, files)
MUSTER_MEMBERS(BlobChunk, hash, blob_size, offset, compressed)
MUSTER_MEMBERS(Pack, chunks)
MUSTER_MEMBERS(BlobQuery, hashes, offset, damaged)

MUSTER_MEMBERS(Hello, slots, weight, attributes, features)
MUSTER_MEMBERS(AgentMessage, hello, resumption, report_batch)
MUSTER_MEMBERS(ControllerMessage, orders)
MUSTER_MEMBERS(AgentRecord, name, declared, slots, weight, added, removed, offline, present, pool)
MUSTER_MEMBERS(SubmitRequest, plan, detach, key, labels, secrets)
MUSTER_MEMBERS(SecretsRequest, secrets)
MUSTER_MEMBERS(StoredRecord, key, id, body)
MUSTER_MEMBERS(RecordBatch, records)
MUSTER_MEMBERS(SubmitReply, run, missing)
MUSTER_MEMBERS(RunRecord, id, project, user, title, created_at, exit_code, duration_s, tests, settled, failures,
               is_load, labels)
MUSTER_MEMBERS(EventBatch, events)
MUSTER_MEMBERS(CheckpointBatch, checkpoints)
MUSTER_MEMBERS(RunPage, run, batches, progress)

namespace load {

MUSTER_MEMBERS(Probe, source, subject, detail, where_attribute, where_value, index, ignore_case, patterns, html_decode,
               in_headers, whole_match, visual_studio, keep_tags, keep_spaces, unclosed)
MUSTER_MEMBERS(Extraction, variable, probe, required)
MUSTER_MEMBERS(Check, probe, comparison, value, negated)
MUSTER_MEMBERS(Field, name, value, encode, file, content_type, unique_name, inherited)
MUSTER_MEMBERS(Credentials, user, password, bearer, when_challenged, preauthenticate, inherited, token_url, scope,
               audience, in_body)
MUSTER_MEMBERS(Request, place, name, method, url, query, headers, form, body, body_file, body_bytes, content_type,
               charset, credentials, timeout_s, follow_redirects, parse_dependents, cache, record, http_1_0, any_status,
               statuses, extractions, checks, dependents, visual_studio, stream)
MUSTER_MEMBERS(Step, kind, place, name, value, request, think_s, condition, most_passes, count_from, count_by,
               advance_data, steps, otherwise, think_up_to_s, receives)
MUSTER_MEMBERS(Table, place, name, file, element, order)
MUSTER_MEMBERS(Test, place, name, share, steps, parameters, tables, stop_on_error, fresh_variables, target, suites,
               visual_studio)
MUSTER_MEMBERS(Browser, name, share, connections, headers)
MUSTER_MEMBERS(Network, name, share, down_kbps, up_kbps, round_trip_s)
MUSTER_MEMBERS(Measure, subject, metric)
MUSTER_MEMBERS(Margin, percent, amount)
MUSTER_MEMBERS(Threshold, text, measure, comparison, limit, only_warns, margin, abort_after_s)
MUSTER_MEMBERS(Stage, over_s, target)
MUSTER_MEMBERS(RateSearch, from, trial_s, within_percent)
MUSTER_MEMBERS(Goal, measure, low, high, least_users, most_added, most_removed, every_s, falls_with_load, stop_at_goal)
MUSTER_MEMBERS(Scenario, place, name, users, initial_users, ramp_s, step_users, step_s, step_ramp_s, rate, goal,
               start_s, end_s, iterations, pause_s, mix, vary_pace, thinks, think_deviation, new_users_percent,
               browsers, networks, agents, ip_switching, connections, pool_size, tests, setup, teardown, stages, search)
MUSTER_MEMBERS(LoadPlan, name, scenarios, warm_up_s, cool_down_s, thresholds, require, agents, hosts, http, insecure,
               ca_file, notes, proxy, client_cert, client_key)

MUSTER_MEMBERS(PackedHistogram, buckets, sum_s, max_s)
MUSTER_MEMBERS(SeriesKey, kind, scenario, name)
MUSTER_MEMBERS(ErrorSample, cause, request, response, variables)
MUSTER_MEMBERS(SeriesSample, key, count, errors, latency, service, causes, failed_connections, outside_window,
               error_samples)
MUSTER_MEMBERS(Traffic, answered, bytes_sent, bytes_received, arrivals_sent, arrivals_missed, arrivals_due)
MUSTER_MEMBERS(Sample, agent, index, from_s, to_s, warming, last, users, series, traffic, busy_s, stalled_s, counters,
               ended_at_s, trials_done, connect, tls, first_byte)
MUSTER_MEMBERS(Participant, name, role, weight, users)
MUSTER_MEMBERS(Window, scenario, stage, from_s, to_s)
MUSTER_MEMBERS(Started, name, participants, warm_up_s, end_s, windows, thresholds)
MUSTER_MEMBERS(ThresholdResult, text, metric, value, passed)
MUSTER_MEMBERS(Trial, rate, fault, p95_s, error_percent)
MUSTER_MEMBERS(Judged, verdict, thresholds, answers, trials)
MUSTER_MEMBERS(Assignment, participants, position, cores, ip_range, ip_adapter, source_ports)
MUSTER_MEMBERS(Steering, go, stop, users, wind_down, trial, trial_rate)
MUSTER_MEMBERS(News, ready, sample, note, failure, ended, shortfall)

MUSTER_MEMBERS(LocalSuite, suite, environment)
MUSTER_MEMBERS(WorkerJob, plan, assignment, workspace, shipped_roots, suites, cache, scratch)
MUSTER_MEMBERS(WorkerControl, steering, lease_until)

}  // namespace load
}  // namespace muster
