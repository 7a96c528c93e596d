import { checkPage, expect, test } from "./support/fixtures";
import { answer, button, customersAndWarehouse, inCountry, streamYAML } from "./support/streams";

const mappings = [{ source: "customer.Email", name: "Email" }];
const actions = [{ type: "mask", field: "customer.Email" }];
const filter = inCountry("Norway");

test.beforeEach(({ server, warehouse }) => customersAndWarehouse(server, warehouse));

test("shows the plan of a restore that follows a version without a target", async ({ page, server, warehouse }) => {
  await server.apply(streamYAML("customers", { filter }));
  await server.apply(streamYAML("customers", { filter, export: { target: "warehouse", mappings } }));
  await server.apply(streamYAML("customers", { filter, actions, export: { target: "warehouse", mappings } }));
  await server.cli("stream", "start", "customers");
  await server.cli("stream", "wait", "customers");

  await page.goto("/streams/customers/history?version=1");
  await button(page, "Restore").click();
  await answer(page, "Restore");
  await expect(page.getByRole("link", { name: /Version 4/ })).toBeVisible();
  await page.getByRole("link", { name: /Version 2/ }).click();
  await expect(page.getByRole("heading", { name: "Version 2" })).toBeVisible();
  await button(page, "Restore").click();
  await expect(page.getByRole("alertdialog")).toContainText("Masked values would go out as they arecustomer.Email");
  await answer(page, "Cancel");
  expect(await warehouse.query(`select "Email" from customers`)).toEqual([{ Email: "********" }]);
});

test("offers to replace the events that a new mask leaves in clear", async ({ page, server, warehouse }) => {
  const events = { target: "warehouse", mode: "event_log", mappings };
  await server.apply(streamYAML("customers", { filter, actions, export: events }));
  await server.apply(streamYAML("customers", { filter, export: events }));
  await server.cli("stream", "start", "customers");
  await server.cli("stream", "wait", "customers");

  await page.goto("/streams/customers/history?version=1");
  await button(page, "Restore").click();
  await page.getByLabel("Replace the earlier events, which show customer.Email unmasked").check();
  await checkPage(page, "plan-clear-history");
  await answer(page, "Restore");
  await expect.poll(() => warehouse.query(`select "Email" from customers`)).toEqual([{ Email: "********" }]);
});
