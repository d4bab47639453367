// Health: the findings of `edged check`, kept up to date by the daemon.

import { get } from "edged/api.js";
import { h, icon, notice, put } from "edged/dom.js";

export async function healthScreen(every) {
  const content = h(".stack");
  const levels = ["problem", "note", "ok"];
  await every(3, async () => {
    const { findings } = await get("health", 5);
    const problems = findings.filter(([level]) => level === "problem").length;
    findings.sort(([a], [b]) => levels.indexOf(a) - levels.indexOf(b));
    put(
      content,
      problems
        ? notice(problems > 1 ? `${problems} things need attention.` : "One thing needs attention.")
        : h(".notice.good", icon("ok"), h("span", "All is well.")),
      h(
        "section.card",
        h(
          ".rows",
          findings.map(([level, subject, text]) =>
            h(
              "",
              h(`span.line.${level}`, { role: "img", "aria-label": level }, icon(level)),
              h("span.grow", h("b", subject), h("small", text)),
            ),
          ),
        ),
      ),
    );
  });
  return [h("header", h("h1", "Health")), content];
}
