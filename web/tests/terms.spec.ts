import { checkPage, expect, test } from "./support/fixtures";
import { answer, button, chooseFromMenu, customersAndWarehouse, inCountry, openTab, pick, streamYAML } from "./support/streams";

const toTable = (name: string) => ({ target: "warehouse", name, mappings: [{ source: "customer.Country", name: "country" }] });

test.beforeEach(({ server, warehouse }) => customersAndWarehouse(server, warehouse));

test("creates a term, uses it in a stream, and edits all its streams with one plan", async ({ page, server, warehouse }) => {
  await page.goto("/terms");
  await page.getByRole("link", { name: "New term" }).click();
  await page.getByLabel("Name").fill("nordic");
  await pick(page.getByRole("combobox", { name: "Field" }), "customer.Country");
  await page.getByRole("textbox", { name: "Value" }).fill("Norway");
  await expect(page.getByText("1 record matches")).toBeVisible();
  await checkPage(page, "term-new");
  await button(page, "Create term").click();
  await expect(page.getByRole("heading", { name: "nordic" })).toBeVisible();

  await server.apply(streamYAML("north", { filter: { term: "nordic" }, export: toTable("north"), execution: { active: true } }));
  await server.apply(streamYAML("mixed", { filter: { any: [inCountry("Denmark")] }, export: toTable("mixed") }));
  await page.goto("/streams/mixed");
  await button(page, "Add term").click();
  await pick(page.getByRole("combobox", { name: "Term" }), "nordic");
  await expect(page.getByText("2 records match")).toBeVisible();
  await checkPage(page, "term-in-filter");
  await button(page, "Save").click();
  await expect(page.getByText("The stream is saved.")).toBeVisible();
  await server.cli("stream", "start", "mixed");

  await page.getByRole("link", { name: "Open term" }).click();
  await expect(page.getByRole("heading", { name: "nordic" })).toBeVisible();
  await page.getByRole("textbox", { name: "Value" }).fill("Sweden");
  await button(page, "Save").click();
  await expect(page.getByRole("region", { name: "Plan for mixed" })).toBeVisible();
  await expect(page.getByRole("region", { name: "Plan for north" })).toBeVisible();
  await checkPage(page, "term-plan");
  await answer(page, "Save");
  await expect(page.getByText("The term is saved.")).toBeVisible();
  await server.cli("stream", "wait", "north");
  await server.cli("stream", "wait", "mixed");
  expect(await warehouse.query("select country from north")).toEqual([{ country: "Sweden" }]);
  expect(await warehouse.query("select country from mixed order by 1")).toEqual([{ country: "Denmark" }, { country: "Sweden" }]);

  await openTab(page, "Used by");
  await expect(page.getByRole("link", { name: "Outbound to stream - north" })).toBeVisible();
  await chooseFromMenu(page, "More options", "Show in the lineage");
  await expect(button(page, "Around nordic: show everything")).toBeVisible();
});
