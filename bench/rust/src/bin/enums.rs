//! Enums with data: a pen plotter that queues commands, and carries them out at the end of a line.

#![no_std]
#![no_main]

use console::{hex_value, print, print_number, put, read};
use lockstep_rt::entry;
use lockstep_rt::sfr::{P1_0, P2};

const WIDTH: u16 = 2970;
const HEIGHT: u16 = 2100;

#[derive(Clone, Copy)]
enum Command {
    Home,
    Goto { x: u16, y: u16 },
    Move { dx: i8, dy: i8 },
    Pen { down: bool },
    Speed(u8),
}

enum Error {
    Letter(u8),
    Digit(u8),
    OffPaper { x: u16, y: u16 },
    QueueFull,
}

fn read_digit() -> Result<u8, Error> {
    let digit = read();
    hex_value(digit).ok_or(Error::Digit(digit))
}

fn read_byte() -> Result<u8, Error> {
    Ok(read_digit()? << 4 | read_digit()?)
}

fn read_word() -> Result<u16, Error> {
    Ok(u16::from_be_bytes([read_byte()?, read_byte()?]))
}

fn read_command(letter: u8) -> Result<Command, Error> {
    Ok(match letter {
        b'h' => Command::Home,
        b'g' => Command::Goto { x: read_word()?, y: read_word()? },
        b'm' => Command::Move { dx: read_byte()? as i8, dy: read_byte()? as i8 },
        b'd' => Command::Pen { down: true },
        b'u' => Command::Pen { down: false },
        b's' => Command::Speed(read_byte()?),
        other => return Err(Error::Letter(other)),
    })
}

#[derive(Default)]
struct Plotter {
    x: u16,
    y: u16,
    pen_down: bool,
    ink: u16,
}

impl Plotter {
    fn execute(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Home => self.travel(0, 0)?,
            Command::Goto { x, y } => self.travel(x, y)?,
            Command::Move { dx, dy } => {
                let x = self.x.wrapping_add_signed(dx.into());
                let y = self.y.wrapping_add_signed(dy.into());
                self.travel(x, y)?;
            }
            Command::Pen { down } => {
                self.pen_down = down;
                P1_0.write(!down);
            }
            Command::Speed(speed) => P2.write(speed),
        }
        Ok(())
    }

    fn travel(&mut self, x: u16, y: u16) -> Result<(), Error> {
        if x > WIDTH || y > HEIGHT {
            return Err(Error::OffPaper { x, y });
        }
        if self.pen_down {
            let steps = self.x.abs_diff(x).max(self.y.abs_diff(y));
            self.ink = self.ink.wrapping_add(steps);
        }
        (self.x, self.y) = (x, y);
        Ok(())
    }
}

fn print_point(label: &str, x: u16, y: u16) {
    print(label);
    print_number(x);
    put(b',');
    print_number(y);
}

fn report(error: Error) {
    match error {
        Error::Letter(letter) => {
            print("no command ");
            put(letter);
        }
        Error::Digit(digit) => {
            print("no digit ");
            put(digit);
        }
        Error::OffPaper { x, y } => print_point("off the paper at ", x, y),
        Error::QueueFull => print("queue full"),
    }
    put(b'\n');
}

entry!(main);

fn main() -> u16 {
    let mut plotter = Plotter::default();
    let mut queue = [Command::Home; 6];
    let mut queued = 0;
    loop {
        match read() {
            b'q' => return plotter.ink,
            b' ' => {}
            b'\n' => {
                match queue[..queued].iter().try_for_each(|&command| plotter.execute(command)) {
                    Ok(()) => {
                        print_point("at ", plotter.x, plotter.y);
                        put(b'\n');
                    }
                    Err(error) => report(error),
                }
                queued = 0;
            }
            letter => match (read_command(letter), queue.get_mut(queued)) {
                (Ok(command), Some(slot)) => {
                    *slot = command;
                    queued += 1;
                }
                (Ok(_), None) => report(Error::QueueFull),
                (Err(error), _) => report(error),
            },
        }
    }
}
