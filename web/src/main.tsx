import { render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Me, sessionEnded, useApi } from "./api";
import { AgentsPage } from "./pages/agents";
import { LabPage } from "./pages/lab";
import { type LoadReport, LoadReportFile } from "./pages/load";
import { ProjectPage, ProjectsPage } from "./pages/projects";
import { RunPage } from "./pages/run";
import { RunsPage } from "./pages/runs";
import { SignInPage, signOut } from "./pages/sign-in";
import { TestPage } from "./pages/test";
import { TestsPage } from "./pages/tests";
import { Await, Empty, Trouble, useAction } from "./parts";
import { link, type Route, useRoute } from "./route";
import { type Report, Run } from "./run/model";
import { RunView } from "./run/view";
import "./style/index.css";

/** Only `muster ui` serves without TLS, and nobody else can reach it. */
const isRelayed = location.protocol === "http:";

function Page({ route: { path, params }, me }: { route: Route; me: Me }) {
  const [section = "runs", item] = path;
  if (section === "runs")
    return item ? <RunPage key={item} id={item} params={params} me={me} /> : <RunsPage params={params} me={me} />;
  if (section === "agents" && !me.local) return <AgentsPage me={me} />;
  if (section === "lab" && !me.local) return <LabPage />;
  if (section === "projects") return params.project ? <ProjectPage params={params} /> : <ProjectsPage />;
  if (section === "tests") return <TestsPage params={params} />;
  if (section === "test") return <TestPage params={params} me={me} />;
  return <Empty title="There is no such page">Choose one from the bar above.</Empty>;
}

/** Each sign-in gets a new one, so that nothing of the last user's stays on the page. */
function Session({ signedIn }: { signedIn: () => void }) {
  const route = useRoute();
  const me = useApi<Me>("me");
  const [isSignedOut, setSignedOut] = useState(false);
  const leaving = useAction(() => setSignedOut(true));
  useLayoutEffect(() => {
    const end = () => setSignedOut(true);
    addEventListener(sessionEnded, end);
    return () => removeEventListener(sessionEnded, end);
  }, []);
  const who = isSignedOut ? undefined : me.value;
  const sections = who ? ["runs", "projects", "tests", ...(who.local ? [] : ["agents", "lab"])] : [];
  const current = route.path[0] === "test" ? "tests" : (route.path[0] ?? "runs");
  return (
    <>
      <header>
        <strong class="brand">Muster</strong>
        <nav aria-label="Sections">
          {sections.map((section) => (
            <a href={link(section)} aria-current={section === current ? "page" : undefined}>
              {section}
            </a>
          ))}
        </nav>
        {who?.url && isRelayed && <a href={who.url + link(route.path.join("/"), route.params)}>Link for colleagues</a>}
        {who && <span class="dim">{who.local ? "This machine's runs" : `${who.name} (${who.role})`}</span>}
        {who && <button onClick={leaving.act(signOut)}>Sign out</button>}
      </header>
      <main>
        <Trouble error={leaving.error} />
        {isSignedOut ? (
          <SignInPage done={signedIn} usedLink={route.params.link === "used"} />
        ) : (
          <Await of={me}>{(value) => <Page route={route} me={value} />}</Await>
        )}
      </main>
    </>
  );
}

function Dashboard() {
  const [session, setSession] = useState(0);
  return <Session key={session} signedIn={() => setSession(session + 1)} />;
}

const ReportFile = ({ run }: { run: Run }) => (
  <main>
    <RunView run={run} params={useRoute().params} />
  </main>
);

addEventListener("keydown", (event) => {
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || !search || (event.target as Element).matches("input, textarea")) return;
  event.preventDefault();
  search.focus();
});

const embedded = document.getElementById("report")?.textContent;
const report: Report | LoadReport | undefined = embedded ? JSON.parse(embedded) : undefined;
if (!report) render(<Dashboard />, document.body);
else if ("kind" in report) render(<LoadReportFile report={report} />, document.body);
else render(<ReportFile run={new Run(report.log.run, report).add(report.log)} />, document.body);
