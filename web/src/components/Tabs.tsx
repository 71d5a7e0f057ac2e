interface Props {
  label: string;
  choices: { name: string; link: string; isCurrent: boolean }[];
}

/** Tabs that are links, so that the choice is kept in the URL. */
export function Tabs({ label, choices }: Props) {
  return (
    <nav className="tabs" aria-label={label}>
      {choices.map(({ name, link, isCurrent }) => (
        <a key={name} href={link} aria-current={isCurrent}>
          {name}
        </a>
      ))}
    </nav>
  );
}
