// Builds the dashboard as one HTML page, and writes it as C++ for the program to embed. Usage: build.mjs OUTPUT
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: ["src/main.tsx"],
  outdir: "unwritten",
  bundle: true,
  minify: true,
  write: false,
  target: "es2022",
});
const [script, style] = [".js", ".css"].map((end) => outputFiles.find((file) => file.path.endsWith(end)).text);
const hashOf = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// Only this script and this style may run, whatever a test's name or output holds.
const policy = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  ...["img-src", "media-src", "connect-src"].map((kind) => `${kind} 'self' data:`),
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

const parts = {
  page_policy: policy,
  page_before_data: `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><link rel="icon" href="data:,">
<title>Muster</title><style>${style}</style></head>
<body><noscript>This page needs JavaScript.</noscript><script type="application/json" id="report">`,
  page_after_data: `</script><script>${script}</script></body></html>\n`,
};
mkdirSync(dirname(argv[2]), { recursive: true });
const literals = Object.entries(parts).map(([name, text]) => `constexpr char ${name}[] = R"page(${text})page";\n`);
writeFileSync(argv[2], literals.join(""));
