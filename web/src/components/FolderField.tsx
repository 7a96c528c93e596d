import { useApi } from "../api/hooks";
import { ComboField } from "../ui/ComboField";
import type { FieldProps } from "../ui/fields";
import { FolderNamesDocument } from "./components.gen";

export function FolderField(props: Omit<FieldProps<string>, "label"> & { autoFocus?: boolean }) {
  const folders = useApi(FolderNamesDocument, {}).data?.folders ?? [];
  const isNew = props.value !== "" && !folders.some(({ name }) => name.toLowerCase() === props.value.toLowerCase());
  return (
    <ComboField
      label="Folder"
      name="input.folder"
      optional
      placeholder="Root"
      help={isNew ? "Saving creates this folder." : "Choose one, or type a new name."}
      suggestions={folders.map(({ name }) => ({ value: name }))}
      {...props}
    />
  );
}
