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
