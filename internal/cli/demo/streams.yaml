kind: target
metadata: {name: demo-warehouse, description: The schema demo in Sluice's own database}
spec:
  connector: postgres
  properties: {url: "${DATABASE_URL}", schema: demo}
---
kind: stream
metadata: {name: european-suppliers, description: "Active suppliers in Europe, without their bank details", folder: Demo}
spec:
  filter:
    all:
      - {field: EntityType, op: equals, value: /Supplier}
      - {field: supplier.active, op: equals, value: true}
      - {field: supplier.country, op: in, value: [Germany, France, Poland, Norway]}
  actions:
    - {type: mask, field: supplier.account, keep_last: 4}
  export:
    target: demo-warehouse
    name: suppliers
    edges: [outgoing]
    mappings:
      - {source: Name, name: name}
      - {source: supplier.country, name: country}
      - {source: supplier.account, name: account}
      - {source: supplier.creditLimit, name: credit_limit}
---
kind: stream
metadata: {name: supplier-changes, description: Every change to a supplier's credit limit or status, folder: Demo}
spec:
  filter: {field: EntityType, op: equals, value: /Supplier}
  export:
    target: demo-warehouse
    name: supplier_changes
    mode: event_log
    mappings:
      - {source: supplier.creditLimit, name: credit_limit}
      - {source: supplier.active, name: active}
---
kind: target
metadata: {name: demo-streams, description: Puts golden records on a change stream}
spec: {connector: stream}
---
kind: stream
metadata: {name: supplier-feed, description: Suppliers for pipelines to read, folder: Demo}
spec:
  filter: {field: EntityType, op: equals, value: /Supplier}
  export:
    target: demo-streams
    name: suppliers
    mappings:
      - {source: supplier.country, name: country}
      - {source: supplier.creditLimit, name: credit_limit, type: "DECIMAL(12, 2)"}
---
kind: stream
metadata: {name: country_credit, description: Suppliers and their credit by country, folder: Demo}
spec:
  schema_v2:
    fields:
      - {name: country, type: STRING}
      - {name: suppliers, type: BIGINT}
      - {name: credit_limit, type: "DECIMAL(38, 2)"}
    constraints: {primary_key: [country]}
---
kind: pipeline
metadata: {name: credit-by-country}
spec:
  sql: |
    INSERT INTO country_credit
    SELECT country, COUNT(*) AS suppliers, SUM(credit_limit) AS credit_limit
    FROM suppliers
    GROUP BY country
  execution: {active: true}
---
kind: connection
metadata: {name: country-credit-out}
spec: {target: demo-warehouse, stream_name: country_credit, execution: {active: true}}
