//! What must be known of all the code before any of it is translated.

use std::collections::BTreeSet;

use lockstep_source::FuncId;
use lockstep_source::calls::{CalleeSet, CalleeSets, Callees, components};
use wasmparser::{Operator, ValType};

use crate::Module;
use crate::module::referent;
use crate::stack_pointer::Evidence;

#[derive(Default)]
pub struct Survey {
    /// The tables that instructions write. A call through any other is only branches.
    pub changing_tables: BTreeSet<u32>,
    /// The functions that a table may ever hold.
    pub referenced: BTreeSet<u32>,
    /// Functions have the same number if they may call one another in tail position.
    pub tail_groups: Vec<usize>,
    /// The numbers that more than one function has.
    pub shared_groups: BTreeSet<usize>,
    /// The global that points to the stack in linear memory.
    pub stack_pointer: Option<u32>,
    pub writes_globals: bool,
}

impl Survey {
    pub fn of(module: &Module) -> wasmparser::Result<Self> {
        let mut survey = Self::default();
        let mut tail_calls = vec![Callees::default(); module.functions.len()];
        let mut evidence = Evidence::default();
        for (index, callees) in (0..).zip(&mut tail_calls) {
            let Some((body, _)) = module.body(index) else { continue };
            let operators =
                body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
            for operator in &operators {
                survey.note(operator, callees);
            }
            evidence.note_function(&operators);
        }
        survey.note_references(module);

        let referenced: Vec<_> = survey.referenced.iter().copied().map(FuncId::from_u32).collect();
        let groups = components(tail_calls.len(), &CalleeSets::from_iter([referenced]), |id| {
            tail_calls[id.as_u32() as usize].clone()
        });
        survey.tail_groups = vec![0; tail_calls.len()];
        for (number, group) in groups.iter().enumerate() {
            for id in group {
                survey.tail_groups[id.as_u32() as usize] = number;
            }
            survey.shared_groups.extend((group.len() > 1).then_some(number));
        }

        survey.stack_pointer = evidence.stack_pointer(module);
        Ok(survey)
    }

    fn note(&mut self, operator: &Operator, tail_calls: &mut Callees<FuncId>) {
        use Operator::{
            RefFunc, ReturnCall, ReturnCallIndirect, TableCopy, TableFill, TableInit, TableSet,
        };
        match *operator {
            ReturnCall { function_index } => {
                tail_calls.direct.push(FuncId::from_u32(function_index));
            }
            ReturnCallIndirect { .. } => tail_calls.through_pointers = vec![CalleeSet::from_u32(0)],
            RefFunc { function_index } => self.referenced.extend([function_index]),
            TableSet { table }
            | TableFill { table }
            | TableInit { table, .. }
            | TableCopy { dst_table: table, .. } => {
                self.changing_tables.insert(table);
            }
            Operator::GlobalSet { .. } => self.writes_globals = true,
            _ => {}
        }
    }

    fn note_references(&mut self, module: &Module) {
        let is_reference =
            |index| matches!(module.types.as_ref().global_at(index).content_type, ValType::Ref(_));
        let globals = (0..).zip(&module.globals).filter(|&(index, _)| is_reference(index));
        let elements = module.elements.iter().flat_map(|segment| &segment.items);
        let references =
            globals.map(|(_, global)| &global.value).chain(elements).chain(&module.tables);
        self.referenced.extend(references.filter_map(|reference| referent((*reference)?)));
    }
}
