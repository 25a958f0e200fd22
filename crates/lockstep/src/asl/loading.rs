//! Puts images into a specification's memory, through a procedure of its own.

use std::rc::Rc;

use dashu_int::IBig;
use lockstep_asl_eval::core::{Function, FunctionId, TypeKind};
use lockstep_asl_eval::{self as eval, Backend, Failure, Machine};

use super::{HostFunction, Image, Program, Value};
use crate::Error;

#[derive(Clone)]
pub(super) struct Loading {
    pub images: Rc<[Image]>,
    store: FunctionId,
}

impl Program {
    /// As `--load` and `--store`: once the globals have their first values, each run calls
    /// `store(address: integer, byte: bits(8))` for each byte of the images.
    ///
    /// If the specification declares `ImageEntry() => integer` or `ImageSymbol(name: string) => integer`,
    /// they then answer from the first image that has an entry, or that symbol.
    pub fn load_images(&mut self, images: Vec<Image>, store: &str) -> Result<(), Error> {
        let found = self.core.functions_called(store).find(|(_, it)| stores_bytes(it));
        let store = found.map(|(id, _)| id).ok_or_else(|| {
            let signature = format!("{store}(address: integer, byte: bits(8))");
            self.error("TE_UI", format!("the specification declares no procedure `{signature}`"))
        })?;
        let images: Rc<[Image]> = images.into();
        for (name, answer) in
            [("ImageEntry", entry(images.clone())), ("ImageSymbol", symbol(images.clone()))]
        {
            if self.core.functions_called(name).next().is_some() {
                self.host_functions.push((name.to_owned(), answer));
            }
        }
        self.loading = Some(Loading { images, store });
        self.bind_host_functions()
    }
}

fn stores_bytes(function: &Function) -> bool {
    let [(_, address), (_, byte)] = &function.inputs[..] else { return false };
    let is_byte =
        matches!(byte.shape(), TypeKind::Bits(width, _) if width.as_integer() == Some(8.into()));
    is_byte && matches!(address.shape(), TypeKind::Integer(_)) && function.result.is_none()
}

fn entry(images: Rc<[Image]>) -> HostFunction {
    Box::new(move |_| {
        let address = images.iter().find_map(Image::entry).ok_or("no image has an entry")?;
        Ok(Some(Value::Integer(i128::from(address).into())))
    })
}

fn symbol(images: Rc<[Image]>) -> HostFunction {
    Box::new(move |inputs| {
        let [Value::String(name)] = inputs else {
            return Err("`ImageSymbol` must take one string".to_owned());
        };
        let address = images.iter().find_map(|image| image.symbol(name));
        let address = address.ok_or_else(|| format!("no image has the symbol `{name}`"))?;
        Ok(Some(Value::Integer(i128::from(address).into())))
    })
}

/// Gives the globals their first values, and then stores the images.
pub(super) fn initialise<B: Backend<Value = eval::Value>>(
    machine: &mut Machine<B>,
    loading: Option<&Loading>,
) -> Result<(), Failure> {
    machine.initialise()?;
    let Some(Loading { images, store }) = loading else { return Ok(()) };
    for (start, bytes) in images.iter().flat_map(|image| &image.segments) {
        for (offset, &byte) in bytes.iter().enumerate() {
            let address = eval::Value::integer(IBig::from(*start) + offset);
            let inputs = vec![address, eval::Value::low_bits(8, &byte.into())];
            machine.admit_inputs(*store, inputs.clone())?;
            machine.call(*store, inputs)?;
        }
    }
    Ok(())
}
