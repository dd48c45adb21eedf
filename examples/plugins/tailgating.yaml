# The ego catches up with a slow van. It must not tailgate for more than a second in all.
# It needs tailgating.py among the `plugins`.
OpenSCENARIO:
  FileHeader: {revMajor: 1, revMinor: 2, date: "2026-12-25T00:00:00", author: sim_nodes, description: Tailgating}
  CatalogLocations:
    VehicleCatalog: {Directory: {path: "$(find-pkg-share sim_nodes)/scenarios/catalogs"}}
  RoadNetwork:
    LogicFile: {filepath: "$(find-pkg-share sim_nodes)/maps/hill_town"}
  Entities:
    ScenarioObject:
      - name: ego
        CatalogReference: {catalogName: vehicles, entryName: car}
        ObjectController: {Controller: {name: Autoware}}
      - name: van
        CatalogReference: {catalogName: vehicles, entryName: van}
        ObjectController: {Controller: {name: "", Properties: {Property: [{name: maxSpeed, value: 4}]}}}
  Storyboard:
    Init:
      Actions:
        Private:
          - entityRef: ego
            PrivateAction:
              - TeleportAction: {Position: {WorldPosition: {x: 14, y: -1.75}}}
              - RoutingAction: {AcquirePositionAction: {Position: {WorldPosition: {x: 70, y: -1.75}}}}
          - entityRef: van
            PrivateAction:
              - TeleportAction: {Position: {WorldPosition: {x: 30, y: -1.75}}}
    Story:
      - name: story
        Act:
          - name: act
            ManeuverGroup:
              - name: verdict
                maximumExecutionCount: 1
                Actors: {selectTriggeringEntities: false}
                Maneuver:
                  - name: verdict
                    Event:
                      - name: too close
                        priority: parallel
                        Action: [{name: fail, UserDefinedAction: {CustomCommandAction: {type: exitFailure}}}]
                        StartTrigger:
                          ConditionGroup:
                            - Condition:
                                - name: tailgates
                                  delay: 0
                                  conditionEdge: none
                                  ByValueCondition:
                                    UserDefinedValueCondition: {name: TimeTailgating(ego), rule: greaterThan, value: 1}
                      - name: kept its distance
                        priority: parallel
                        Action: [{name: pass, UserDefinedAction: {CustomCommandAction: {type: exitSuccess}}}]
                        StartTrigger:
                          ConditionGroup:
                            - Condition:
                                - name: long enough
                                  delay: 0
                                  conditionEdge: none
                                  ByValueCondition:
                                    SimulationTimeCondition: {rule: greaterOrEqual, value: 10}
