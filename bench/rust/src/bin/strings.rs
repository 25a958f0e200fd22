//! Tables of strings: the service console of a boiler, with named commands and settings.

#![no_std]
#![no_main]

use console::{print, print_number, put, read_line};
use lockstep_rt::entry;

#[derive(Clone, Copy)]
enum Action {
    Help,
    List,
    Get,
    Set,
    Quit,
}

const COMMANDS: [(&str, Action, &str); 5] = [
    ("help", Action::Help, "shows this text"),
    ("list", Action::List, "shows every setting"),
    ("get", Action::Get, "NAME shows a setting"),
    ("set", Action::Set, "NAME CHOICE changes it"),
    ("quit", Action::Quit, "ends the service"),
];

struct Setting {
    name: &'static str,
    choices: &'static [&'static str],
}

const SETTINGS: [Setting; 4] = [
    Setting { name: "mode", choices: &["off", "summer", "winter", "holiday"] },
    Setting { name: "pump", choices: &["slow", "medium", "fast"] },
    Setting { name: "water", choices: &["eco", "comfort"] },
    Setting { name: "day", choices: &["mon", "tue", "wed", "thu", "fri", "sat", "sun"] },
];

/// The index of the current choice of each setting.
type Chosen = [usize; SETTINGS.len()];

fn find_setting(word: Option<&[u8]>) -> Result<usize, &'static str> {
    let word = word.ok_or("which setting?")?;
    SETTINGS.iter().position(|setting| setting.name.as_bytes() == word).ok_or("no such setting")
}

fn print_row(name: &str, text: &str) {
    print(name);
    for _ in name.len()..7 {
        put(b' ');
    }
    print(text);
    put(b'\n');
}

fn show(setting: &Setting, choice: usize) {
    print_row(setting.name, setting.choices[choice]);
}

fn execute(line: &[u8], chosen: &mut Chosen) -> Result<Action, &'static str> {
    let mut words = line.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
    let word = words.next().ok_or("try help")?;
    let command = COMMANDS.iter().find(|(name, ..)| name.as_bytes() == word);
    let &(_, action, _) = command.ok_or("no such command")?;
    match action {
        Action::Help => {
            for (name, _, help) in &COMMANDS {
                print_row(name, help);
            }
        }
        Action::List => {
            for (setting, &choice) in SETTINGS.iter().zip(chosen.iter()) {
                show(setting, choice);
            }
        }
        Action::Get => {
            let index = find_setting(words.next())?;
            show(&SETTINGS[index], chosen[index]);
        }
        Action::Set => {
            let index = find_setting(words.next())?;
            let word = words.next().ok_or("to what?")?;
            let choice = SETTINGS[index].choices.iter().position(|name| name.as_bytes() == word);
            chosen[index] = choice.ok_or("no such choice")?;
            print("ok\n");
        }
        Action::Quit => {}
    }
    Ok(action)
}

entry!(main);

fn main() -> u16 {
    let mut chosen = Chosen::default();
    let mut line = [0; 24];
    let mut errors: u16 = 0;
    loop {
        print("> ");
        match read_line(&mut line).ok_or("too long").and_then(|line| execute(line, &mut chosen)) {
            Ok(Action::Quit) => break,
            Ok(_) => {}
            Err(message) => {
                errors = errors.wrapping_add(1);
                print_row("error", message);
            }
        }
    }
    print_number(errors);
    print(" errors\n");
    chosen.iter().fold(0, |packed, &choice| packed << 4 | choice as u16)
}
