set nocount on;
set xact_abort on;
set lock_timeout 5000;
begin try
begin transaction;
declare @locked int;
exec @locked = sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 5000;
if @locked < 0 throw 758302, 'Another write has held this table for 5 s.', 1;

declare @key nvarchar(128) = @container;
select 'object', place, id, table_id,
  (select count(*) from sys.columns where object_id = id and is_computed = 0),
  case when objectproperty(id, 'TableHasForeignRef') = 1
    or exists (select 1 from sys.foreign_keys where referenced_object_id = id) then 1 else 0 end,
  (select count(*) from sys.triggers where parent_id = id and is_disabled = 0 and is_instead_of_trigger = 1),
  (select count(*) from sys.security_predicates where target_object_id = id and predicate_type = 0) + 1 - has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION')
from (select place, object_id(name) as id, object_id(name, 'U') as table_id from openjson(@tables) with (place int, name nvarchar(1000))) as named
where id is not null;
if object_id(@noted) is not null select 'notes', (select notes from [dbo].[sluice_checkpoint_notes] where container = @key);
if object_id(@checkpoint) is not null and object_id(@owned) is not null
begin
  select 'checkpoint', owner, token, load_id, load_method from [dbo].[sluice_checkpoint] where container = @key;
  select 'owned', table_id from [dbo].[sluice_checkpoint_tables] where container = @key;
end;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @checkpoint: [dbo].[sluice_checkpoint]
-- @owned: [dbo].[sluice_checkpoint_tables]
-- @noted: [dbo].[sluice_checkpoint_notes]
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":2,"name":"[dbo].[customersCodes]"},{"place":3,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbCodes]"},{"place":4,"name":"[dbo].[customersOutgoingEdges]"},{"place":5,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbOutgoingEdges]"},{"place":6,"name":"[dbo].[customersOutgoingEdgeProperties]"},{"place":7,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbOutgoingEdgeProperties]"},{"place":8,"name":"[dbo].[customersIncomingEdges]"},{"place":9,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbIncomingEdges]"},{"place":10,"name":"[dbo].[customersIncomingEdgeProperties]"},{"place":11,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbIncomingEdgeProperties]"},{"place":12,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fbLeaving]"}]
go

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
declare @id int = object_id(@table);
select 'column', c.name, type_name(c.user_type_id), c.max_length, c.precision, c.scale, c.is_nullable, c.collation_name,
  c.is_identity, c.is_computed, c.generated_always_type, object_name(c.default_object_id)
from sys.columns c where c.object_id = @id order by c.column_id;
select 'index', i.name, i.is_primary_key, i.filter_definition, c.name
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_unique = 1 and i.is_disabled = 0 order by i.index_id, k.key_ordinal;
select 'check', definition from sys.check_constraints where parent_object_id = @id and is_disabled = 0 order by name;
select 'referenced' from (select @id as id) as named where case when objectproperty(id, 'TableHasForeignRef') = 1
    or exists (select 1 from sys.foreign_keys where referenced_object_id = id) then 1 else 0 end = 1;
select top (1) 'trigger' from sys.triggers where parent_id = @id and is_disabled = 0;
select 'dependent', concat('index ', i.name), quotename(c.name)
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_primary_key = 0 and i.type not in (0, 5);
select 'dependent', concat('foreign key ', object_name(constraint_object_id)), quotename(col_name(@id, parent_column_id))
from sys.foreign_key_columns where parent_object_id = @id;
select 'dependent', concat('constraint ', name), definition from sys.check_constraints where parent_object_id = @id;
select 'dependent', concat('computed column ', name), definition from sys.computed_columns where object_id = @id;
-- @table: [dbo].[customers]
go

set lock_timeout 5000;
declare @id int = object_id(@table);
select 'column', c.name, type_name(c.user_type_id), c.max_length, c.precision, c.scale, c.is_nullable, c.collation_name,
  c.is_identity, c.is_computed, c.generated_always_type, object_name(c.default_object_id)
from sys.columns c where c.object_id = @id order by c.column_id;
select 'index', i.name, i.is_primary_key, i.filter_definition, c.name
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_unique = 1 and i.is_disabled = 0 order by i.index_id, k.key_ordinal;
select 'check', definition from sys.check_constraints where parent_object_id = @id and is_disabled = 0 order by name;
select 'referenced' from (select @id as id) as named where case when objectproperty(id, 'TableHasForeignRef') = 1
    or exists (select 1 from sys.foreign_keys where referenced_object_id = id) then 1 else 0 end = 1;
select top (1) 'trigger' from sys.triggers where parent_id = @id and is_disabled = 0;
select 'dependent', concat('index ', i.name), quotename(c.name)
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_primary_key = 0 and i.type not in (0, 5);
select 'dependent', concat('foreign key ', object_name(constraint_object_id)), quotename(col_name(@id, parent_column_id))
from sys.foreign_key_columns where parent_object_id = @id;
select 'dependent', concat('constraint ', name), definition from sys.check_constraints where parent_object_id = @id;
select 'dependent', concat('computed column ', name), definition from sys.computed_columns where object_id = @id;
-- @table: [dbo].[customersCodes]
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
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @seen_owner: owner
-- @seen_token: 
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"}]
-- @sql2: create table [dbo].[sluice_load_21eb2153dd1483cd67a621fb] (
--     [Id] uniqueidentifier not null,
--     [PersistVersion] int not null,
--     [PersistHash] char(24) not null,
--     [OriginEntityCode] nvarchar(1024) not null,
--     [EntityType] nvarchar(1024) not null,
--     [Timestamp] datetimeoffset(7) not null,
--     [name] nvarchar(200) collate Polish_CS_AS null,
--     [City] nvarchar(max) null,
--     [retyped] date null,
--     primary key ([Id]));
-- @sql3: alter table [dbo].[sluice_load_21eb2153dd1483cd67a621fb] add check (([name]<>N'poison'));
--   create unique index [by_name] on [dbo].[sluice_load_21eb2153dd1483cd67a621fb] ([name], [PersistVersion]) where ([name] IS NOT NULL);
-- @owner: owner
-- @token: step 1
-- @load_id: 00000000000000000000000000000000
-- @load_method: replace
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","name","city","retyped","gone"],"protected":true},"customersCodes":{"mode":"synchronized","columns":null}}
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
insert into [dbo].[sluice_load_21eb2153dd1483cd67a621fb] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name], [City], [retyped])
select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name], [City], [retyped]
from openjson(@batch, '$.r0') with (
  [Id] uniqueidentifier '$.c0',
  [PersistVersion] int '$.c1',
  [PersistHash] char(24) '$.c2',
  [OriginEntityCode] nvarchar(1024) '$.c3',
  [EntityType] nvarchar(1024) '$.c4',
  [Timestamp] datetimeoffset(7) '$.c5',
  [name] nvarchar(200) '$.c6',
  [City] nvarchar(max) '$.c7',
  [retyped] date '$.c8') as given;
update [dbo].[sluice_checkpoint] set token = @token where container = @key;

commit transaction;
end try
begin catch
if @@trancount > 0 rollback transaction;
throw;
end catch;
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @seen_owner: owner
-- @seen_token: step 1
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"}]
-- @batch: {"r0":[{"c0":"35b65f33-a679-5e76-af3c-273ea349ede4","c1":"1","c2":"000000000000000000000001","c3":"/Customer#crm:a","c4":"/Customer","c5":"2026-03-01T12:00:00Z"}]}
-- @token: step 2
go

set lock_timeout 5000;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0
  or exists (select 1 from sys.security_predicates where target_object_id = object_id(N'[dbo].[customers]') and predicate_type = 0)
if (select sum(p.rows) from sys.partitions p where p.object_id = object_id(N'[dbo].[customers]') and p.index_id < 2) > (select count_big(*) from [dbo].[customers])
  select 'hidden';
go

set lock_timeout 5000;
select 'view', schema_name(v.schema_id), v.name,
  has_perms_by_name(quotename(schema_name(v.schema_id)) + '.' + quotename(v.name), 'OBJECT', 'ALTER'), user_name()
from sys.dm_sql_referencing_entities(@table, 'OBJECT') r
join sys.views v on v.object_id = r.referencing_id
where objectproperty(v.object_id, 'IsSchemaBound') = 0
order by v.object_id;
if has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION') = 0 select 'unseen', user_name();
-- @table: [dbo].[customers]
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
drop table [dbo].[customersCodes];
drop table [dbo].[sluice_load_21eb2153dd1483cd67a621fb];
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
-- @lock: sluice 4ad1325cd8a497c4fb6884dd
-- @container: customers
-- @seen_owner: owner
-- @seen_token: step 2
-- @seen_tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"}]
-- @sql2: exec sp_rename N'[dbo].[customers].[city]', N'City', 'COLUMN';
-- @sql3: alter table [dbo].[customers] drop constraint [DF_gone];
-- @sql4: alter table [dbo].[customers] drop column [retyped], [gone];
-- @sql5: alter table [dbo].[customers] add
--     [retyped] date null;
-- @sql6: alter table [dbo].[customers] alter column [name] nvarchar(200) collate Polish_CS_AS null;
-- @sql7: begin try
--   exec sp_refreshview N'[sales].[Ada''s]';
--   end try
--   begin catch
--   declare @reason nvarchar(2048) = replace(concat(N'View [sales].[Ada''s] would break: ', error_message()), '%', '%%');
--   throw 758303, @reason, 1;
--   end catch;
-- @sql8: delete existing from [dbo].[customers] as existing with (tablockx)
--   where not exists (select 1 from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given where existing.[Id] = given.[Id]);
-- @sql9: update existing set [PersistVersion] = given.[PersistVersion], [PersistHash] = given.[PersistHash], [OriginEntityCode] = given.[OriginEntityCode], [EntityType] = given.[EntityType], [Timestamp] = given.[Timestamp], [name] = given.[name], [City] = given.[City], [retyped] = given.[retyped]
--   from [dbo].[customers] as existing join [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given on existing.[Id] = given.[Id];
--   insert into [dbo].[customers] ([Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name], [City], [retyped])
--   select [Id], [PersistVersion], [PersistHash], [OriginEntityCode], [EntityType], [Timestamp], [name], [City], [retyped]
--   from [dbo].[sluice_load_21eb2153dd1483cd67a621fb] as given
--   where not exists (select 1 from [dbo].[customers] as existing where existing.[Id] = given.[Id]);
-- @owner: owner
-- @token: step 3
-- @load_id: 
-- @load_method: 
-- @tables: [{"place":0,"name":"[dbo].[customers]"},{"place":1,"name":"[dbo].[customersCodes]"},{"place":2,"name":"[dbo].[sluice_load_21eb2153dd1483cd67a621fb]"},{"place":3,"name":"[dbo].[customers]"}]
-- @notes: {"customers":{"mode":"synchronized","columns":["Id","PersistVersion","PersistHash","OriginEntityCode","EntityType","Timestamp","name","City","retyped"]}}
