// What has been deployed, newest first, and why anything was refused.

import { badge, card, code, fill, h, heading, muted, table, time } from "./dom.js";
import { paged } from "./pages.js";

function named(deployment) {
  const findings = deployment.findings.map((finding) => h("small", {}, finding.text));
  return [h("strong", {}, deployment.package), " ", muted(deployment.version), ...findings];
}

function channelLinks({ channels }) {
  const link = (channel) => h("a", { href: `#/?${new URLSearchParams({ channel })}` }, channel);
  return channels.flatMap((channel, index) => [index > 0 && ", ", link(channel)]);
}

const COLUMNS = [
  ["Package", named, "wide"],
  ["State", (deployment) => badge(deployment.state)],
  ["Channels", channelLinks],
  ["Deployment", (deployment) => code(deployment.deploymentId)],
  ["Requested", (deployment) => time(deployment.requestedAt), "number"],
];

export function showDeployments({ main, signal }) {
  const options = { signal, isLive: true, whenEmpty: "Nothing is deployed yet." };
  const list = paged("/deployments?limit=25", (items) => table(COLUMNS, items), options);
  const hint = muted("Deploy or roll back with ", code("loadbay deploy"));
  fill(main, heading("Deployments"), card("History", hint, list));
}
