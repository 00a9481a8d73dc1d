// Upload, train, wait and forecast, with types made by openapi-typescript.
import { readFile } from "node:fs/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./headwater.js";

type Job = components["schemas"]["Job"];

const client = createClient<paths>({
  baseUrl: process.env.HEADWATER_URL,
  headers: { Authorization: `Bearer ${process.env.HEADWATER_KEY}` },
});

async function finish(answer: { data?: Job; error?: unknown }): Promise<void> {
  while (answer.data?.status === "queued" || answer.data?.status === "running") {
    answer = await client.GET("/v1/jobs/{id}", {
      params: { path: { id: answer.data.id }, header: { prefer: "wait=30" } },
    });
  }
  if (answer.data?.status !== "succeeded") throw new Error(JSON.stringify(answer));
}

for (const name of ["sst", "rain"]) {
  const bytes = await readFile(`data/${name}.nc`);
  const upload = await client.PUT("/v1/datasets/{name}", {
    params: { path: { name } },
    headers: { "Content-Type": "application/octet-stream" },
    body: "", // the types call any file a string, so the bytes go in below
    bodySerializer: () => bytes,
  });
  await finish(upload);
}

const training = await client.POST("/v1/models", {
  body: {
    name: "winter",
    timing: { kind: "season", months: "Nov-Mar", issue: ["11-15"] },
    target: { dataset: "rain" },
    predictors: [{ kind: "field", dataset: "sst", months: "Jul-Oct", box_degrees: 20 }],
    method: { kind: "ridge" },
  },
});
await finish(training);

const { data: forecast, error } = await client.POST("/v1/models/{id}/forecasts", {
  params: { path: { id: "winter" } },
  body: { issue_date: "2019-11-15" },
});
if (!forecast || !("locations" in forecast)) throw new Error(JSON.stringify(error ?? forecast));
for (const place of forecast.locations) {
  console.log(place.location, place.median, forecast.units, place.verdict);
}
