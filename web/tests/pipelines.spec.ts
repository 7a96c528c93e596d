import { checkPage, expect, test } from "./support/fixtures";
import type { Server } from "./support/server";
import { answer, button, chooseFromMenu, openTab, row, statusOf, streamYAML, targetYAML } from "./support/streams";

/** A running `rest` source named shop, which fills the stream orders. */
async function shop(server: Server) {
  await server.graphql(`mutation {
    createConnection(input: {name: "shop", connector: "rest", newStream: {name: "orders"},
      schema: {fields: [{name: "country", type: "string not null"}, {name: "amount", type: "string"}]}}) { userErrors { message } }
    activateConnection(id: "shop") { userErrors { message } }
  }`);
  return async (...orders: [country: string, amount: string][]) => {
    const response = await fetch(`${server.url}/v1alpha2/connections/shop/events`, {
      method: "POST",
      headers: { Authorization: `Bearer ${server.token}` },
      body: JSON.stringify({ events: orders.map(([country, amount]) => ({ country, amount })) }),
    });
    expect(response.ok, await response.text()).toBe(true);
  };
}

test("takes a pipeline from the editor to the rows in its output", async ({ page, server }) => {
  const editor = page.getByRole("textbox", { name: "SQL" });
  const sample = page.getByRole("table", { name: "Sampled records" });
  async function rewrite(sql: string) {
    await editor.press("ControlOrMeta+a");
    await page.keyboard.insertText(sql);
  }
  async function preview() {
    await page.getByRole("radio", { name: "From the earliest" }).check();
    await button(page, "Run preview").click();
  }

  await page.goto("/pipelines");
  await expect(page.getByRole("heading", { name: "No pipelines yet" })).toBeVisible();
  await page.getByRole("link", { name: "New pipeline" }).click();
  await expect(page.getByRole("heading", { name: "A pipeline needs a stream to read" })).toBeVisible();
  const post = await shop(server);
  await post(["NO", "10"], ["DE", "5"], ["NO", "32"]);
  await page.reload();

  await test.step("an error is shown in place, and names are suggested", async () => {
    await button(page, "Start from orders").click();
    await expect(editor).toHaveAccessibleDescription("It reads orders. Saving creates the append stream orders_out for its result.");
    await rewrite(
      "INSERT INTO totals -- by country\nSELECT /* 🌍 */ contry, SUM(CAST(amount AS INT)) AS total\nFROM orders GROUP BY country",
    );
    await expect(editor).toHaveAccessibleDescription(/contry.*Line 2, column 16/);
    await expect(editor.locator(".cm-lintRange-error")).toHaveText("contry");
    await button(page, "orders append").click();
    await checkPage(page, "pipeline-error");
    await button(page, "Line 2, column 16").click();
    for (let left = "contry".length; left > 0; left--) await page.keyboard.press("Delete");
    await page.keyboard.type("countr");
    await page.getByRole("option", { name: /^country/ }).click();
    await expect(editor).toHaveAccessibleDescription(/Saving creates the change stream totals/);
    await expect(row(page.getByRole("table", { name: "Result" }), "country")).toContainText("Primary key");
  });

  await test.step("preview it, and create it with its output", async () => {
    await preview();
    await expect(sample).toContainText("NO42");
    await button(page, "Stop preview").click();
    await button(page, "Create pipeline").click();
    await expect(page.getByLabel("Name", { exact: true })).toHaveAccessibleDescription("Enter a name.");
    await page.getByLabel("Name", { exact: true }).fill("sums");
    await checkPage(page, "pipeline-new");
    await button(page, "Create pipeline").click();
    await expect(statusOf(page)).toHaveText("Stopped");
  });

  await test.step("start it; a bad row is parked, and the others reach the output", async () => {
    await button(page, "Activate").click();
    await expect(statusOf(page)).toHaveText("Running");
    await post(["DE", "lots"], ["DE", "2"]);
    await expect(page.getByRole("group", { name: "Parked" })).toContainText("Parked1");
    await checkPage(page, "pipeline");
    await openTab(page, "Parked records");
    await expect(page.getByRole("table", { name: "Parked records" })).toContainText("lots");
    await button(page, "Dismiss all").click();
    await answer(page, "Dismiss");
    await expect(page.getByRole("heading", { name: "No parked records" })).toBeVisible();
    await openTab(page, "Overview");
    await page.getByRole("link", { name: "Outbound to stream - totals" }).click();
    await preview();
    await expect(sample).toContainText("NO42");
    await expect(sample).toContainText("DE7");
    await page.getByRole("link", { name: "Inbound from pipeline - sums" }).click();
  });

  await test.step("edit it, and force its activation with only new records", async () => {
    await button(page, "Deactivate").click();
    await answer(page, "Deactivate");
    await openTab(page, "Editor");
    await rewrite("INSERT INTO counts SELECT country, COUNT(*) AS n FROM orders GROUP BY country");
    await expect(editor).toHaveAccessibleDescription(/counts/);
    await checkPage(page, "pipeline-edit");
    await button(page, "Save").click();
    await button(page.getByRole("dialog", { name: "The pipeline is saved" }), "OK").click();
    await button(page, "Activation options").click();
    await page.getByRole("radio", { name: "Force a new start" }).check();
    await page.getByRole("radiogroup", { name: "Start position in orders" }).getByLabel("Only new records").check();
    await button(page, "Force activation").click();
    await expect(statusOf(page)).toHaveText("Running");
    await post(["NO", "1"]);
    await page.goto("/streams/counts");
    await preview();
    await expect(sample.getByRole("row")).toHaveText([/country/, /NO1/]);
    await page.goto("/pipelines");
    await expect(row(page, "sums")).toContainText(/Running.*orders.*counts/);
    await checkPage(page, "pipelines");
  });
});

test("draws the lineage with live rates, for the keyboard too", async ({ page, server, warehouse }) => {
  const picture = page.getByRole("region", { name: "Picture of the lineage" });
  const part = (name: string) => picture.getByRole("link", { name: new RegExp(`^${name} `) });
  await page.goto("/lineage");
  await expect(page.getByRole("heading", { name: "Nothing flows yet" })).toBeVisible();

  await shop(server);
  await server.apply(
    targetYAML("warehouse", "postgres", { url: warehouse.url }) + streamYAML("countries", { export: { target: "warehouse" } }),
  );
  await server.graphql(`mutation {
    createPipeline(input: {name: "count", createOutput: true, sql: "INSERT INTO counts SELECT country, COUNT(*) AS n FROM orders GROUP BY country"}) { userErrors { message } }
    master: createConnection(input: {name: "master", connector: "records", stream: "counts",
      properties: [{name: "entity_type", value: "/Country"}, {name: "key", value: "country"}]}) { userErrors { message } }
    createConnection(input: {name: "traffic", connector: "datagen", newStream: {name: "requests"}, properties: [{name: "delay", value: "100"}]}) { userErrors { message } }
    activateConnection(id: "traffic") { userErrors { message } }
  }`);
  await expect(part("traffic")).toContainText(/Running [1-9][\d.]*\/s/);
  await expect(part("count")).toHaveAccessibleDescription("Inbound from orders. Outbound to counts.");
  // A chain of this length is drawn downwards.
  const tops = await Promise.all(
    ["shop", "orders", "count", "counts", "master", "countries", "warehouse"].map(
      async (name) => (await part(name).boundingBox())?.y ?? NaN,
    ),
  );
  expect(tops).toEqual([...new Set(tops)].sort((a, b) => a - b));
  await checkPage(page, "lineage");

  await test.step("a search keeps what feeds a part and what it feeds", async () => {
    await page.getByRole("searchbox").fill("master");
    await expect(part("traffic")).toHaveCount(0);
    await expect(part("warehouse")).toBeVisible();
  });

  await test.step("Tab follows the flow, and brings each part into view", async () => {
    for (let step = 0; step < 4; step++) await button(page, "Zoom in").click();
    await expect(part("shop")).not.toBeInViewport();
    await page.getByRole("radio", { name: "Picture" }).focus();
    for (const name of ["shop", "orders", "count"]) {
      await page.keyboard.press("Tab");
      await expect(part(name)).toBeFocused();
      await expect(part(name)).toBeInViewport({ ratio: 0.95 });
    }
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", { name: "count", exact: true })).toBeVisible();
  });

  await chooseFromMenu(page, "More options", "Show in the lineage");
  await page.getByRole("radio", { name: "List" }).check();
  await expect(row(page, "Pipeline")).toContainText(/count.*Stopped.*orders.*counts/);
  await expect(row(page, "traffic")).toHaveCount(0);
  await checkPage(page, "lineage-list");
  await button(page, "Around count: show everything").click();
  await page.getByRole("link", { name: "traffic" }).click();
  await expect(statusOf(page)).toContainText("Running");
});
