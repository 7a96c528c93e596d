import { Ellipsis, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Menu as AriaMenu, MenuItem as AriaMenuItem, MenuTrigger, Popover, Separator, Text } from "react-aria-components";
import { Button } from "./Button";
import { classes, sentence } from "./format";
import { attempt } from "./toast";

interface MenuProps {
  /** A Button that opens the menu. By default it is three dots, named by `label`. */
  trigger?: ReactNode;
  label?: string;
  placement?: "bottom end" | "top start";
  children: ReactNode;
}

export function Menu({ trigger, label, placement = "bottom end", children }: MenuProps) {
  return (
    <MenuTrigger>
      {trigger ?? <Button variant="ghost" small icon={Ellipsis} aria-label={label} />}
      <Popover className="popover" placement={placement} offset={4}>
        <AriaMenu className="menu">{children}</AriaMenu>
      </Popover>
    </MenuTrigger>
  );
}

interface MenuItemProps {
  children: string;
  icon?: LucideIcon;
  description?: string;
  danger?: boolean;
  /** Disables the item, and is shown under its name. */
  disabledReason?: string | false;
  /** A page of the console to go to. */
  to?: string;
  /** Its failure is shown as a toast. */
  onAction?: () => unknown;
}

export function MenuItem({ children, icon: Icon, description, danger, disabledReason, to, onAction }: MenuItemProps) {
  const note = disabledReason ? sentence(disabledReason) : description;
  return (
    <AriaMenuItem
      className={classes("menu-item", danger && "danger")}
      textValue={children}
      isDisabled={Boolean(disabledReason)}
      {...(to && { href: to })}
      onAction={onAction && (() => void attempt(onAction))}
    >
      {Icon && <Icon />}
      <span>
        <Text slot="label">{children}</Text>
        {note && <Text slot="description">{note}</Text>}
      </span>
    </AriaMenuItem>
  );
}

export function MenuSeparator() {
  return <Separator className="menu-separator" />;
}
