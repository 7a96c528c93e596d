set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

if object_id(@checkpoint) is null create table [dbo].[sluice_checkpoint] (
  container nvarchar(128) collate Latin1_General_BIN2 not null primary key,
  owner nvarchar(64) collate Latin1_General_BIN2 not null,
  token nvarchar(max) collate Latin1_General_BIN2 not null,
  load_id nvarchar(64) not null,
  load_method nvarchar(16) not null);
if object_id(@owned) is null create table [dbo].[sluice_checkpoint_tables] (
  container nvarchar(128) collate Latin1_General_BIN2 not null,
  table_id int not null,
  primary key (container, table_id));
if object_id(@noted) is null create table [dbo].[sluice_checkpoint_notes] (
  container nvarchar(128) collate Latin1_General_BIN2 not null primary key,
  notes nvarchar(max) not null);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice af90cb80903b3e971b04a176
-- @checkpoint: [dbo].[sluice_checkpoint]
-- @owned: [dbo].[sluice_checkpoint_tables]
-- @noted: [dbo].[sluice_checkpoint_notes]
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[accounts]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[accounts]') and p.index_id < 2) > (select count_big(*) from [dbo].[accounts])
  select 'hidden';
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if exists (select 1 from [dbo].[sluice_checkpoint] where container = @key) and exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key)
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
exec sp_executesql @sql3;
exec sp_executesql @sql4;
exec sp_executesql @sql5;
exec sp_executesql @sql6;
exec sp_executesql @sql7;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;
insert into [dbo].[sluice_checkpoint_notes] (container, notes) values (@key, @notes);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @sql2: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3];
-- @sql3: create table [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] (id uniqueidentifier not null, slot bigint not null, record nvarchar(max) null, state int not null, load_mark bigint not null, inserted_as nvarchar(max) null,
--     k0 varchar(9) collate Latin1_General_CI_AS not null, primary key (id, slot), unique (k0));
-- @sql4: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims];
-- @sql5: create table [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (id uniqueidentifier not null primary key, record nvarchar(max) null, urgency int not null, k0 varchar(9) collate Latin1_General_CI_AS null);
-- @sql6: create index [sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims_key] on [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (k0);
-- @sql7: create index [sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims_urgency] on [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (urgency);
-- @batch: {}
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @notes: {"sluice_ledger_bc62a3c14fec277e_4c1029697ee3":{"mode":"","columns":null,"ledger":{"table_id":"7","home_id":"8","key":[{"name":"code","form":{"type":"varchar(9)","collation":"Latin1_General_CI_AS"}}],"columns":["label"],"inserts":true,"first_load":true}}}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;
insert into [dbo].[sluice_checkpoint_notes] (container, notes) values (@key, @notes);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @seen_owner: owner
-- @seen_token: step 1
-- @seen_tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @batch: {}
-- @owner: owner
-- @token: step 2
-- @load_id: 
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @notes: {"sluice_ledger_bc62a3c14fec277e_4c1029697ee3":{"mode":"","columns":null,"ledger":{"table_id":"7","home_id":"8","key":[{"name":"code","form":{"type":"varchar(9)","collation":"Latin1_General_CI_AS"}}],"columns":["label"],"inserts":true}}}
go

set lock_timeout 5000;
select case when record is not null then 1 else 0 end, lower(cast(id as varchar(36))), record from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] where urgency > 0 order by urgency desc offset 0 rows fetch first 3 rows only;
-- @batch: {}
go

set lock_timeout 5000;
select count(*) from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l join [dbo].[accounts] e on e.[code] = l.k0 where l.state <> 3 and not (e.[label] is not null);
-- @batch: {}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
exec sp_executesql @sql3;
exec sp_executesql @sql4;
exec sp_executesql @sql5;
exec sp_executesql @sql6;
exec sp_executesql @sql7;
exec sp_executesql @sql8;
exec sp_executesql @sql9;
exec sp_executesql @sql10;
exec sp_executesql @sql11;
exec sp_executesql @sql12;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;
insert into [dbo].[sluice_checkpoint_notes] (container, notes) values (@key, @notes);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @seen_owner: owner
-- @seen_token: step 2
-- @seen_tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @sql2: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_next];
-- @sql3: create table [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_next] (id uniqueidentifier not null, slot bigint not null, record nvarchar(max) null, state int not null, load_mark bigint not null, inserted_as nvarchar(max) null,
--     k0 nvarchar(9) collate Latin1_General_CI_AS not null, primary key (id, slot), unique (k0));
-- @sql4: insert into [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_next] (id, slot, record, state, load_mark, inserted_as, k0)
--   select l.id, l.slot, l.record, l.state, l.load_mark, case when l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') then concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') end, e.[label]
--   from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l join [dbo].[accounts] e on e.[code] = l.k0 where e.[label] is not null;
-- @sql5: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3];
-- @sql6: create table [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] (id uniqueidentifier not null, slot bigint not null, record nvarchar(max) null, state int not null, load_mark bigint not null, inserted_as nvarchar(max) null,
--     k0 nvarchar(9) collate Latin1_General_CI_AS not null, primary key (id, slot), unique (k0));
-- @sql7: insert into [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] (id, slot, record, state, load_mark, inserted_as, k0) select id, slot, record, state, load_mark, inserted_as, k0 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_next];
-- @sql8: drop table [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_next];
-- @sql9: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims];
-- @sql10: create table [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (id uniqueidentifier not null primary key, record nvarchar(max) null, urgency int not null, k0 nvarchar(9) collate Latin1_General_CI_AS null);
-- @sql11: create index [sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims_key] on [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (k0);
-- @sql12: create index [sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims_urgency] on [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (urgency);
-- @batch: {}
-- @owner: owner
-- @token: step 3
-- @load_id: 00000000000000000000000000000002
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @notes: {"sluice_ledger_bc62a3c14fec277e_4c1029697ee3":{"mode":"","columns":null,"ledger":{"table_id":"7","home_id":"8","key":[{"name":"label","form":{"type":"nvarchar(9)","collation":"Latin1_General_CI_AS"}}],"columns":["code"],"inserts":true}}}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;
insert into [dbo].[sluice_checkpoint] (container, owner, token, load_id, load_method) values (@key, @owner, @token, @load_id, @load_method);
delete from [dbo].[sluice_checkpoint_tables] where table_id in (select object_id(name) from openjson(@tables) with (name nvarchar(1000)));
insert into [dbo].[sluice_checkpoint_tables] (container, table_id)
select distinct @key, object_id(name) from openjson(@tables) with (name nvarchar(1000)) where object_id(name) is not null;
insert into [dbo].[sluice_checkpoint_notes] (container, notes) values (@key, @notes);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @seen_owner: owner
-- @seen_token: step 3
-- @seen_tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @sql2: insert into [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (id, record, urgency)
--   select l.id, max(l.record), 2 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l
--   where l.state <> 3 and l.load_mark <> 4467957509719529759 and not exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c where c.id = l.id)
--   group by l.id;
-- @batch: {}
-- @owner: owner
-- @token: step 4
-- @load_id: 
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @notes: {"sluice_ledger_bc62a3c14fec277e_4c1029697ee3":{"mode":"","columns":null,"ledger":{"table_id":"7","home_id":"8","key":[{"name":"label","form":{"type":"nvarchar(9)","collation":"Latin1_General_CI_AS"}}],"columns":["code"],"inserts":true}}}
go

set lock_timeout 5000;
with listed as (select * from (select c0, c1, cast(c2 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c2 from openjson(@batch, '$.r0') with (
  [c0] int '$.c0',
  [c1] uniqueidentifier '$.c1',
  [c2] nvarchar(max) '$.c2') as given) b)
select r.kind, r.n, r.spot, case when e.[label] is not null then 1 else 0 end,
  case when r.nth = r.spot then (select count(*) from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c where c.k0 = r.k0) else 0 end,
  lower(cast(l.id as varchar(36))), l.slot, l.load_mark, l.state, case when l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') then 1 else 0 end, case when o.id is not null then 1 else 0 end
from (select kind, n, k0, rank() over (order by k0) as spot, row_number() over (order by k0) as nth from (
    select 0 as kind, b.c0 as n, b.c2 as k0 from listed b where b.c2 is not null
    union all select case when c.k0 is null then 3 else 2 end, b.c0, c.k0 from listed b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c on c.id = b.c1 where exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] o)
    union all select 1, b.c0, l.k0 from listed b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c1 where l.state <> 3) concerned) r
left join [dbo].[accounts] e on e.[label] = r.k0
left join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.k0 = r.k0
left join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] o on o.id = l.id
option (loop join, force order);
-- @batch: {"r0":[{"c0":"0","c1":"35b65f33-a679-5e76-af3c-273ea349ede4","c2":"Ada"},{"c0":"1","c1":"19e19944-6a22-5469-a79d-fddca30fad12","c2":"Bob"}]}
go

set lock_timeout 5000;
select notes from [dbo].[sluice_checkpoint_notes] where left(container, len(@prefix)) = @prefix and object_id(quotename(@schema) + '.' + quotename(container)) is not null;
-- @prefix: sluice_ledger_bc62a3c14fec277e
-- @schema: dbo
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
if exists (select 1 from (select c0, c1 from openjson(@batch, '$.r0') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 and l.slot = b.c1 join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') and exists (select 1 from [dbo].[orders] child where child.[account] = e.[id]))
  throw 758304, N'deleting the row would also delete or change the rows of [dbo].[orders] that refer to it; remove those and retry, or set on_leave to keep or delete', 1;
delete e
from (select c0, c1 from openjson(@batch, '$.r1') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 and l.slot = b.c1 cross join [dbo].[accounts] e
where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ')
option (loop join, force order);
if exists (select 1 from (select c0, c1 from openjson(@batch, '$.r2') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 and l.slot = b.c1 join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' '))
  throw 758304, N'a trigger, a rule or a policy of table "accounts" lets the row''s deletion have no effect', 1;
update e set [code] = b.c0
from (select cast(c0 collate Latin1_General_CI_AS as varchar(9)) collate Latin1_General_CI_AS as c0, cast(c1 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c1 from openjson(@batch, '$.r3') with (
  [c0] nvarchar(max) '$.c0',
  [c1] nvarchar(max) '$.c1') as given) b cross join [dbo].[accounts] e
where e.[label] = b.c1 and (case when e.[code] is null and b.c0 is null then 0 when e.[code] is null then 1 when b.c0 is null or cast(e.[code] as nvarchar(max)) collate Latin1_General_BIN2 <> cast(b.c0 as nvarchar(max)) collate Latin1_General_BIN2 or datalength(e.[code]) <> datalength(b.c0) then 2 else 0 end <> 0)
option (loop join, force order);
insert into [dbo].[accounts] ([code], [label])
select * from (select cast(c0 collate Latin1_General_CI_AS as varchar(9)) collate Latin1_General_CI_AS as c0, cast(c1 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c1 from openjson(@batch, '$.r4') with (
  [c0] nvarchar(max) '$.c0',
  [c1] nvarchar(max) '$.c1') as given) b
option (loop join, force order);
if exists (select 1 from (select cast(c0 collate Latin1_General_CI_AS as varchar(9)) collate Latin1_General_CI_AS as c0, cast(c1 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c1 from openjson(@batch, '$.r5') with (
  [c0] nvarchar(max) '$.c0',
  [c1] nvarchar(max) '$.c1') as given) b where not exists (select 1 from [dbo].[accounts] e where e.[label] = b.c1 and (1 = 0 or not (case when e.[code] is null and b.c0 is null then 0 when e.[code] is null then 1 when b.c0 is null or cast(e.[code] as nvarchar(max)) collate Latin1_General_BIN2 <> cast(b.c0 as nvarchar(max)) collate Latin1_General_BIN2 or datalength(e.[code]) <> datalength(b.c0) then 2 else 0 end <> 0))))
  throw 758304, N'a trigger, a rule or a policy of table "accounts" lets the row''s insertion or update have no effect', 1;
update o set urgency = 1
from (select c.k0 from (select c0 from openjson(@batch, '$.r6') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c on c.id = b.c0) claimed cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] o
where o.k0 = claimed.k0
option (loop join, force order);
delete c
from (select c0 from openjson(@batch, '$.r7') with (
  [c0] uniqueidentifier '$.c0') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c
where c.id = b.c0
option (loop join, force order);
update c set urgency = 1
from (select c0, c1 from openjson(@batch, '$.r8') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c
where c.id = b.c0 and c.urgency <= 0
option (loop join, force order);
insert into [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (id, record, urgency, k0)
select l.id, l.record, 1, l.k0 from (select c0, c1 from openjson(@batch, '$.r9') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 and l.slot = b.c1
where not exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c where c.id = l.id)
option (loop join, force order);
delete l
from (select c0, c1 from openjson(@batch, '$.r10') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l
where l.id = b.c0 and l.slot = b.c1 and not exists (select 1 from [dbo].[accounts] e where e.[label] = l.k0 and l.state <> 1)
option (loop join, force order);
update l set state = 3
from (select c0, c1 from openjson(@batch, '$.r11') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l
where l.id = b.c0 and l.slot = b.c1
option (loop join, force order);
update l set id = b.c2, slot = b.c3, record = b.c4, state = 0, load_mark = 0
from (select c0, c1, c2, c3, c4 from openjson(@batch, '$.r12') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1',
  [c2] uniqueidentifier '$.c2',
  [c3] bigint '$.c3',
  [c4] nvarchar(max) '$.c4') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l
where l.id = b.c0 and l.slot = b.c1
option (loop join, force order);
insert into [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] (id, slot, record, state, load_mark, inserted_as, k0)
select b.c0, b.c1, b.c2, b.c3, b.c4, (select concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') from [dbo].[accounts] e where e.[label] = b.c6), b.c6 as k0
from (select c0, c1, c2, c3, c4, c5, cast(c6 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c6 from openjson(@batch, '$.r13') with (
  [c0] uniqueidentifier '$.c0',
  [c1] bigint '$.c1',
  [c2] nvarchar(max) '$.c2',
  [c3] int '$.c3',
  [c4] bigint '$.c4',
  [c5] nvarchar(max) '$.c5',
  [c6] nvarchar(max) '$.c6') as given) b
option (loop join, force order);
update [dbo].[sluice_checkpoint] set token = @token where container = @key;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @seen_owner: owner
-- @seen_token: step 4
-- @seen_tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @batch: {"r0":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"5"}],"r1":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"5"}],"r2":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"5"}],"r3":[{"c0":"n2","c1":"Bob"}],"r4":[{"c0":"n1","c1":"Ada"}],"r5":[{"c0":"n2","c1":"Bob"},{"c0":"n1","c1":"Ada"}],"r6":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4"}],"r7":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4"}],"r8":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"6"}],"r9":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"6"}],"r10":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"5"}],"r11":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"5"}],"r12":[{"c0":"00112233-4455-6677-8899-aabbccddeeff","c1":"6","c2":"19e19944-6a22-5469-a79d-fddca30fad12","c3":"5399494678346282729","c4":"b"}],"r13":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"5003606720614756555","c2":"a","c3":"0","c4":"0","c5":"","c6":"Ada"}]}
-- @token: step 5
go

set lock_timeout 5000;
with listed as (select * from (select c0, c1, cast(c2 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c2 from openjson(@batch, '$.r0') with (
  [c0] int '$.c0',
  [c1] uniqueidentifier '$.c1',
  [c2] nvarchar(max) '$.c2') as given) b)
select r.kind, r.n, r.spot, case when e.[label] is not null then 1 else 0 end,
  case when r.nth = r.spot then (select count(*) from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c where c.k0 = r.k0) else 0 end,
  lower(cast(l.id as varchar(36))), l.slot, l.load_mark, l.state, case when l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') then 1 else 0 end, case when o.id is not null then 1 else 0 end
from (select kind, n, k0, rank() over (order by k0) as spot, row_number() over (order by k0) as nth from (
    select 0 as kind, b.c0 as n, b.c2 as k0 from listed b where b.c2 is not null
    union all select case when c.k0 is null then 3 else 2 end, b.c0, c.k0 from listed b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c on c.id = b.c1 where exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] o)
    union all select 1, b.c0, l.k0 from listed b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c1 where l.state <> 3) concerned) r
left join [dbo].[accounts] e on e.[label] = r.k0
left join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.k0 = r.k0
left join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] o on o.id = l.id
option (loop join, force order);
-- @batch: {"r0":[{"c0":"0","c1":"35b65f33-a679-5e76-af3c-273ea349ede4","c2":"Ada"}]}
go

set lock_timeout 5000;
select b.c2, case when e.[code] is null and b.c0 is null then 0 when e.[code] is null then 1 when b.c0 is null or cast(e.[code] as nvarchar(max)) collate Latin1_General_BIN2 <> cast(b.c0 as nvarchar(max)) collate Latin1_General_BIN2 or datalength(e.[code]) <> datalength(b.c0) then 2 else 0 end
from (select cast(c0 collate Latin1_General_CI_AS as varchar(9)) collate Latin1_General_CI_AS as c0, cast(c1 collate Latin1_General_CI_AS as nvarchar(9)) collate Latin1_General_CI_AS as c1, c2 from openjson(@batch, '$.r0') with (
  [c0] nvarchar(max) '$.c0',
  [c1] nvarchar(max) '$.c1',
  [c2] int '$.c2') as given) b join [dbo].[accounts] e on e.[label] = b.c1
where (case when e.[code] is null and b.c0 is null then 0 when e.[code] is null then 1 when b.c0 is null or cast(e.[code] as nvarchar(max)) collate Latin1_General_BIN2 <> cast(b.c0 as nvarchar(max)) collate Latin1_General_BIN2 or datalength(e.[code]) <> datalength(b.c0) then 2 else 0 end <> 0)
option (loop join, force order);
-- @batch: {"r0":[{"c0":"n1","c1":"Ada","c2":"0"}]}
go

set lock_timeout 5000;
select lower(cast(l.id as varchar(36))), l.state from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l where l.id > cast('00112233-4455-6677-8899-aabbccddeeff' as uniqueidentifier) order by l.id offset 0 rows fetch first 100 rows only;
-- @batch: {}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
exec sp_executesql @sql1;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @sql1: insert into [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] (id, record, urgency, k0)
--   select l.id, l.record, 1, l.k0 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l
--   where l.state = 1 and exists (select 1 from [dbo].[accounts] e where e.[label] = l.k0) and not exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c where c.id = l.id);
-- @batch: {}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if exists (select 1 from (select c0 from openjson(@batch, '$.r0') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') and exists (select 1 from [dbo].[orders] child where child.[account] = e.[id]))
  throw 758304, N'deleting the row would also delete or change the rows of [dbo].[orders] that refer to it; remove those and retry, or set on_leave to keep or delete', 1;
delete e
from (select c0 from openjson(@batch, '$.r1') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 cross join [dbo].[accounts] e
where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ')
option (loop join, force order);
if exists (select 1 from (select c0 from openjson(@batch, '$.r2') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' '))
  throw 758304, N'a trigger, a rule or a policy of table "accounts" lets the row''s deletion have no effect', 1;

rollback transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @batch: {"r0":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r1":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r2":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}]}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if exists (select 1 from (select c0 from openjson(@batch, '$.r0') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') and exists (select 1 from [dbo].[orders] child where child.[account] = e.[id]))
  throw 758304, N'deleting the row would also delete or change the rows of [dbo].[orders] that refer to it; remove those and retry, or set on_leave to keep or delete', 1;
delete e
from (select c0 from openjson(@batch, '$.r1') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 cross join [dbo].[accounts] e
where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ')
option (loop join, force order);
if exists (select 1 from (select c0 from openjson(@batch, '$.r2') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l on l.id = b.c0 join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' '))
  throw 758304, N'a trigger, a rule or a policy of table "accounts" lets the row''s deletion have no effect', 1;
update o set urgency = 1
from (select c.k0 from (select c0 from openjson(@batch, '$.r3') with (
  [c0] uniqueidentifier '$.c0') as given) b join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c on c.id = b.c0) claimed cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] o
where o.k0 = claimed.k0
option (loop join, force order);
delete c
from (select c0 from openjson(@batch, '$.r4') with (
  [c0] uniqueidentifier '$.c0') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims] c
where c.id = b.c0
option (loop join, force order);
delete l
from (select c0 from openjson(@batch, '$.r5') with (
  [c0] uniqueidentifier '$.c0') as given) b cross join [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l
where l.id = b.c0
option (loop join, force order);

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @batch: {"r0":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r1":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r2":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r3":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r4":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}],"r5":[{"c0":"00112233-4455-6677-8899-aabbccddeeff"}]}
go

set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
if not exists (select 1 from [dbo].[sluice_checkpoint] where container = @key and owner = @seen_owner and token = @seen_token)
  or exists (select 1 from openjson(@seen_tables) with (name nvarchar(1000)) seen
    where not exists (select 1 from [dbo].[sluice_checkpoint_tables] where container = @key and table_id = object_id(seen.name)))
  throw 758301, 'The checkpoint has moved.', 1;
exec sp_executesql @sql2;
exec sp_executesql @sql3;
exec sp_executesql @sql4;
exec sp_executesql @sql5;
exec sp_executesql @sql6;
delete from [dbo].[sluice_checkpoint] where container = @key;
delete from [dbo].[sluice_checkpoint_tables] where container = @key;
delete from [dbo].[sluice_checkpoint_notes] where container = @key;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 1ae367943fea14352c4f53b0
-- @container: sluice_ledger_bc62a3c14fec277e_4c1029697ee3
-- @seen_owner: owner
-- @seen_token: step 5
-- @seen_tables: [{"place":0,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3]"},{"place":1,"name":"[dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims]"}]
-- @sql2: if exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ') and exists (select 1 from [dbo].[orders] child where child.[account] = e.[id]))
--     throw 758304, N'deleting the row would also delete or change the rows of [dbo].[orders] that refer to it; remove those and retry, or set on_leave to keep or delete', 1;
-- @sql3: delete e
--   from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l cross join [dbo].[accounts] e
--   where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' ');
-- @sql4: if exists (select 1 from [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3] l join [dbo].[accounts] e on e.[label] = l.k0 where e.[label] = l.k0 and l.state <> 1 and l.inserted_as = concat(cast(e.[id] as nvarchar(max)) collate Latin1_General_BIN2, ' '))
--     throw 758304, N'a trigger, a rule or a policy of table "accounts" lets the row''s deletion have no effect', 1;
-- @sql5: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3_claims];
-- @sql6: drop table if exists [dbo].[sluice_ledger_bc62a3c14fec277e_4c1029697ee3];
-- @batch: {}
