//! The functions through which the model calls the host.

/// An `impdef` function of the model.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    SerialOutput,
    SerialInput,
    CycleOfNextDrive,
    TakeDrive,
    SourcesYetToRise,
    PinsChanged,
    Executed,
    Interrupted,
    Idled,
    BankedCode,
    BankedBreakpoint,
    HardwareRead,
    HardwareWrite,
    ChooseHandler,
    Feed,
}

impl Hook {
    pub const ALL: [Self; 15] = [
        Self::SerialOutput,
        Self::SerialInput,
        Self::CycleOfNextDrive,
        Self::TakeDrive,
        Self::SourcesYetToRise,
        Self::PinsChanged,
        Self::Executed,
        Self::Interrupted,
        Self::Idled,
        Self::BankedCode,
        Self::BankedBreakpoint,
        Self::HardwareRead,
        Self::HardwareWrite,
        Self::ChooseHandler,
        Self::Feed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SerialOutput => "SerialOutput",
            Self::SerialInput => "SerialInput",
            Self::CycleOfNextDrive => "CycleOfNextDrive",
            Self::TakeDrive => "TakeDrive",
            Self::SourcesYetToRise => "SourcesYetToRise",
            Self::PinsChanged => "PinsChanged",
            Self::Executed => "Executed",
            Self::Interrupted => "Interrupted",
            Self::Idled => "Idled",
            Self::BankedCode => "BankedCode",
            Self::BankedBreakpoint => "BankedBreakpoint",
            Self::HardwareRead => "HardwareRead",
            Self::HardwareWrite => "HardwareWrite",
            Self::ChooseHandler => "ChooseHandler",
            Self::Feed => "Feed",
        }
    }
}
