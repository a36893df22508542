// Everything that is known of one test in one run.
import { useEffect, useState } from "preact/hooks";
import { query, useApi } from "../api";
import { counted, duration, isFailure } from "../format";
import { Badge, Some, Text, Trouble } from "../parts";
import { link } from "../route";
import type { Artifact, Attempt, Output, Run, Test } from "./model";

const longestPreview = 64 * 1024;
const predecessorsShown = 3;

function Preview({ url }: { url: string }) {
  const [text, setText] = useState("");
  useEffect(() => {
    fetch(url)
      .then((response) => (response.ok ? response.text() : Promise.reject()))
      .then(setText, () => setText("The file could not be read."));
  }, [url]);
  return <Text>{text}</Text>;
}

function File({ run, artifact }: { run: Run; artifact: Artifact }) {
  const name = artifact.path.slice(artifact.path.indexOf("/") + 1);
  const pathWith = (check?: number) => `runs/${run.summary.id}/artifact?${query({ hash: artifact.hash, check, name })}`;
  const kept = useApi<object>(run.report ? undefined : pathWith(1));
  const url = run.report ? run.report.files[artifact.path] : kept.value && `/api/v1/${pathWith()}`;
  return (
    <figure>
      <figcaption>
        {url ? (
          <a href={url} download={name.split("/").pop()}>
            {name}
          </a>
        ) : (
          name
        )}{" "}
        <span class="dim">
          {counted(artifact.size, "byte")}, from {artifact.path.split("/")[0]}
          {run.report && !url && "; it is not in this file"}
        </span>
      </figcaption>
      <Trouble error={kept.error} />
      {url && /\.(png|jpe?g|gif|webp)$/i.test(name) && <img src={url} alt={`The image ${name}`} loading="lazy" />}
      {url && /\.(mp4|webm)$/i.test(name) && (
        <video src={url} controls preload="metadata" aria-label={`The video ${name}`} />
      )}
      {url && /\.(txt|log)$/i.test(name) && artifact.size <= longestPreview && <Preview url={url} />}
    </figure>
  );
}

export const Files = ({ run, of }: { run: Run; of: Artifact[] }) => (
  <Some of={of} step={10}>
    {(artifacts) => artifacts.map((artifact) => <File key={artifact.path} run={run} artifact={artifact} />)}
  </Some>
);

function AttemptDetail({ run, attempt, label }: { run: Run; attempt: Attempt; label: string }) {
  const key = attempt.outputKey;
  const fetched = useApi<Output>(key && !run.report ? `runs/${run.summary.id}/output?key=${key}` : undefined);
  const { message, output } = run.report?.outputs[key] ?? fetched.value ?? { message: attempt.message, output: "" };
  const before: string[] = [];
  let earlier = attempt.previous;
  for (; earlier && before.length < predecessorsShown; earlier = earlier.previous) before.unshift(earlier.test.name);
  return (
    <div class="attempt">
      <p>
        {label} <Badge of={attempt.outcome} /> in {duration(attempt.duration)} on {attempt.agent}
        {isFailure(attempt.outcome) && before.length > 0 && (
          <span class="dim">
            , after {earlier && "…, "}
            {before.join(", ")} in the same process
          </span>
        )}
      </p>
      <Trouble error={fetched.error} />
      {message && <Text>{message}</Text>}
      {output && (
        <>
          <p class="dim">Output</p>
          <Text>{output}</Text>
        </>
      )}
    </div>
  );
}

export function Evidence({ run, test }: { run: Run; test: Test }) {
  return (
    <div class="evidence">
      {test.reason && <p>{test.reason}</p>}
      {!test.outcome && test.attempts.length === 0 && <p class="dim">It has no result yet.</p>}
      {test.attempts.map((attempt, index) => (
        <AttemptDetail run={run} attempt={attempt} label={test.attempts.length > 1 ? `Attempt ${index + 1}` : ""} />
      ))}
      <Files run={run} of={run.artifacts.filter((artifact) => artifact.test === test.id)} />
      {!run.report && (
        <a href={link("test", { project: run.summary.project, source: test.source, name: test.name })}>
          This test's history
        </a>
      )}
    </div>
  );
}
