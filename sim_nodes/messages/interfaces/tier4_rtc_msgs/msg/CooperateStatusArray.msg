builtin_interfaces/Time stamp
CooperateStatus[] statuses
