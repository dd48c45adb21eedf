# A car that cautious_driver.py drives comes up behind a slow van. It passes if it settles at Gipps's gap,
# which is 2 m + 1.5 * 3 m/s * 0.8 s = 5.6 m. Without the plug-in the car keeps another gap, and the run fails.
OpenSCENARIO:
  FileHeader: {revMajor: 1, revMinor: 2, date: "2026-12-25T00:00:00", author: sim_nodes, description: Cautious driver}
  CatalogLocations:
    VehicleCatalog: {Directory: {path: "$(find-pkg-share sim_nodes)/scenarios/catalogs"}}
  RoadNetwork:
    LogicFile: {filepath: "$(find-pkg-share sim_nodes)/maps/hill_town"}
  Entities:
    ScenarioObject:
      - name: car
        CatalogReference: {catalogName: vehicles, entryName: car}
        ObjectController: {Controller: {name: cautious_driver}}
      - name: van
        CatalogReference: {catalogName: vehicles, entryName: van}
  Storyboard:
    Init:
      Actions:
        Private:
          - entityRef: car
            PrivateAction:
              - TeleportAction: {Position: {LanePosition: {roadId: "", laneId: 204, s: 5}}}
          - entityRef: van
            PrivateAction:
              - TeleportAction: {Position: {LanePosition: {roadId: "", laneId: 204, s: 25}}}
              - LongitudinalAction:
                  SpeedAction:
                    SpeedActionDynamics: {dynamicsShape: step, dynamicsDimension: time, value: 0}
                    SpeedActionTarget: {AbsoluteTargetSpeed: {value: 3}}
    Story:
      - name: following
        Act:
          - name: verdict
            ManeuverGroup:
              - name: verdict
                maximumExecutionCount: 1
                Actors: {selectTriggeringEntities: false}
                Maneuver:
                  - name: verdict
                    Event:
                      - name: settled
                        priority: parallel
                        Action: [{name: pass, UserDefinedAction: {CustomCommandAction: {type: exitSuccess}}}]
                        StartTrigger:
                          ConditionGroup:
                            - Condition:
                                - name: it has had time to settle
                                  delay: 0
                                  conditionEdge: none
                                  ByValueCondition: {SimulationTimeCondition: {rule: greaterThan, value: 18}}
                                - name: not too near
                                  delay: 0
                                  conditionEdge: none
                                  ByEntityCondition:
                                    TriggeringEntities: &car {triggeringEntitiesRule: any, EntityRef: [{entityRef: car}]}
                                    EntityCondition:
                                      RelativeDistanceCondition:
                                        {entityRef: van, freespace: true, relativeDistanceType: longitudinal, rule: greaterThan, value: 5.5}
                                - name: not too far
                                  delay: 0
                                  conditionEdge: none
                                  ByEntityCondition:
                                    TriggeringEntities: *car
                                    EntityCondition:
                                      RelativeDistanceCondition:
                                        {entityRef: van, freespace: true, relativeDistanceType: longitudinal, rule: lessThan, value: 5.7}
    StopTrigger:
      ConditionGroup:
        - Condition:
            - name: it has not settled
              delay: 0
              conditionEdge: none
              ByValueCondition: {SimulationTimeCondition: {rule: greaterThan, value: 20}}
